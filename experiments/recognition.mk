# Segmentation and recognition from raw images, on the test subjects. Every failure counts as a rejection.

RESULTS := $(WORK)/recognition
database = $(call piece,1,$*)
encoder = $(call piece,2,$*)
# The threshold is that of iris-match --fmr 1e-4, so that the real FMR is measured there.
measure = iris-match $(filter %.npz,$^) | iris-eer --threshold 0.46281 --json -o $@

# As in found+mmu+learned.json.
$(RESULTS)/found+%.json: $(WORK)/found/$$(database)-test/manifest.csv
	mkdir -p $(@D) && iris-encode $< --method $(encoder) | $(measure)

$(RESULTS)/agreement+%.csv: $(WORK)/found/%-test/manifest.csv $(WORK)/annotations/%/circles.csv
	mkdir -p $(@D) && $(PYTHON) $(HERE)/agreement.py $< $(dir $(word 2,$^)) > $@

# The iris is found in images that were shrunk first, as in scaled/8.
$(WORK)/scaled/%/manifest.csv:
	iris-downscale $(DATA)/interval/{117..249} --factor $* | iris-prep --max-failed 1 -o $(@D)

$(RESULTS)/scaled+%+plain.npz: $(WORK)/scaled/%/manifest.csv
	mkdir -p $(@D) && iris-normalize $< | iris-encode -o $@

$(RESULTS)/scaled+%+restored.npz: $(WORK)/scaled/%/manifest.csv
	mkdir -p $(@D) && iris-sr $< | iris-normalize | iris-encode -o $@

# Enlarged elsewhere: nothing records that these images were ever small.
$(RESULTS)/scaled+%+disguised.npz:
	iris-downscale $(DATA)/interval/{117..249} --factor $* | iris-sr --method bicubic -o $(WORK)/disguised/$*
	mkdir -p $(@D) && iris-prep $(WORK)/disguised/$*/images | iris-normalize | iris-encode -o $@

$(RESULTS)/gallery.npz: $(WORK)/found/interval-test/manifest.csv
	mkdir -p $(@D) && iris-normalize $< | iris-encode -o $@

$(RESULTS)/scaled+%+1.json: $(RESULTS)/gallery.npz $(RESULTS)/scaled+%.npz
	$(measure)

$(RESULTS)/scaled+%+2.json: $(RESULTS)/scaled+%.npz
	$(measure)

# The paper protocol with the learned code: after iris-sr, after bicubic enlargement, and with neither.
$(SR)/small-%.tar: $(SR)/small/bicubic-%/manifest.csv
	iris-sr $< --method bicubic --factor 1 > $@.partial && mv $@.partial $@

$(RESULTS)/protocol+%+1.json: $(SR)/original-231.learned.npz $(SR)/%.learned.npz
	mkdir -p $(@D) && $(measure)

$(RESULTS)/protocol+%+2.json: $(SR)/%.learned.npz
	mkdir -p $(@D) && $(measure)

# $(call product,a b,c d) is a+c a+d b+c b+d.
product = $(foreach first,$1,$(addprefix $(first)+,$2))
named = $(addprefix $(RESULTS)/$1+,$(addsuffix .$3,$2))

$(WORK)/recognition.md: $(call named,agreement,$(DATABASES),csv) \
		$(call named,found,$(call product,$(DATABASES),loggabor gabor2d),json) \
		$(call named,found,$(call product,$(TESTED),learned),json) \
		$(call named,protocol,original-231+2 $(call product,$(call at,net bicubic small,57 29 15),1 2),json) \
		$(call named,scaled,$(call product,8+disguised $(call product,4 8 16,plain restored),1 2),json)
	$(PYTHON) $(HERE)/tables.py listing $^ > $@
