# Tables I to IV of Ribeiro et al. (2017). A cell is a method at a size, as in ft4-57.

SR := $(WORK)/super-resolution
ORIGINAL := $(WORK)/aligned/test/manifest.csv

at = $(foreach method,$1,$(addprefix $(method)-,$2))
PAPER_CELLS := $(call at,bicubic bilinear pca sae fs2 tl2 ft2,115 57 29 15) $(call at,fs4 tl4 ft4,57 29 15) \
	$(call at,fs8 ft8,29) $(call at,fs16 ft16,15)
SHIPPED_CELLS := $(call at,net,115 57 29 15) $(call at,srcnn,115 57)
CELLS ?= $(PAPER_CELLS) $(SHIPPED_CELLS)

method = $(call word-of,1,$*)
model = $(if $(filter $(method),bicubic bilinear net srcnn),,$(MODELS)/$(method).npz)
# The paper's bilinear column fits best when the shrinking is bilinear too.
small = $(SR)/small/$(if $(filter bilinear,$(method)),bilinear,bicubic)-$(call word-of,2,$*)/manifest.csv

$(SR)/small/%/manifest.csv: $(ORIGINAL)
	iris-downscale $< --kernel $(method) --size $(call word-of,2,$*) -o $(@D)

$(SR)/original-231.tar: $(ORIGINAL)
	mkdir -p $(@D) && iris-sr $< --method bicubic > $@.partial && mv $@.partial $@

$(SR)/%.tar: $$(small) $$(model)
	iris-sr $< $(if $(model),--model $(model),--method $(method)) > $@.partial && mv $@.partial $@

$(SR)/%.eyes.csv: $(SR)/%.tar $(SR)/original-231.tar
	iris-quality $< --reference $(word 2,$^) --mean -o $@

$(SR)/%.wavelet.csv: $(SR)/%.tar $(SR)/original-231.tar
	iris-quality $< --reference $(word 2,$^) --measures vif_wavelet --mean -o $@

nearest-strips = iris-normalize $< --shape 20x240 --sampling nearest

$(SR)/strips/manifest.csv: $(ORIGINAL)
	$(nearest-strips) -o $(@D)

$(SR)/%.strips.csv: $(SR)/%.tar $(SR)/strips/manifest.csv
	$(nearest-strips) | iris-quality --reference $(word 2,$^) --mean -o $@

$(SR)/%.loggabor.npz: $(SR)/%.tar
	iris-normalize $< --shape 20x240 | iris-encode --method loggabor -o $@

$(SR)/%.sift.npz: $(SR)/%.tar
	iris-encode $< --method sift -o $@

$(SR)/%.learned.npz: $(SR)/%.tar
	iris-normalize $< | iris-encode -o $@

# SIFT is too slow for all pairs, so it gets every genuine pair and every hundredth impostor pair.
$(SR)/pairs.csv: $(SR)/original-231.loggabor.npz
	iris-match $< | awk -F, 'NR == 1 || $$3 == $$4 || NR % 100 == 0' | cut -d, -f1,2 > $@

matching.loggabor := --raw --max-rotation 12
matching.sift := --pairs $(SR)/pairs.csv
match = iris-match $(filter %.npz,$^) $(matching$(suffix $*)) -o $@

# Scenario 1 is originals against restored images; scenario 2 is restored against restored.
$(SR)/%.1.npz: $(SR)/original-231$$(suffix $$*).npz $(SR)/%.npz | $(SR)/pairs.csv
	$(match)

$(SR)/%.2.npz: $(SR)/%.npz | $(SR)/pairs.csv
	$(match)

# Each is tested against the originals.
$(SR)/%.json: $(SR)/original-231$$(suffix $$(basename $$*)).2.npz $(SR)/%.npz
	iris-eer $+ --name original --name $* --json -o $@

results = $(foreach cell,$1,$(addprefix $(SR)/$(cell).,$2))

$(WORK)/super-resolution.md: $(call results,$(call at,bicubic,115 57 29 15),wavelet.csv) \
		$(call results,$(CELLS),eyes.csv strips.csv loggabor.1.json loggabor.2.json sift.1.json sift.2.json)
	$(PYTHON) $(HERE)/tables.py super-resolution $(SR) > $@
