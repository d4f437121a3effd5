# Whether a decision can be trusted: false matches under shared defects, searches for strangers, and quality.

TRUST := $(WORK)/trust

images.interval = $$(find -L $(DATA)/interval/{117..249} -name '*.jpg')
images.lamp = $(LAMP8)

# As in interval+mesh.npz.
$(TRUST)/%.npz:
	$(PYTHON) $(HERE)/defects.py $(call piece,2,$*) $(basename $@) $(images.$(database))
	iris-encode $(basename $@) --max-failed 1 -o $@ && rm -r $(basename $@)

# Masks that miss every lid: without a mask, a sample counts its whole ring.
$(TRUST)/%+lids.npz: $(WORK)/found/%-test/manifest.csv
	mkdir -p $(@D) && sed -E 's|,masks/[^,]*|,|' $< > $(<D)/unmasked.csv && iris-encode $(<D)/unmasked.csv -o $@

$(TRUST)/%.1e-4.json: $(TRUST)/%.npz
	$(measure)

$(TRUST)/%.1e-6.json: $(TRUST)/%.npz
	iris-match $< | iris-eer --threshold 0.45247 --json -o $@

$(TRUST)/lamp/codes.npz: $(WORK)/found/lamp-test/manifest.csv
	mkdir -p $(@D) && iris-encode $< -o $@

$(TRUST)/lamp/quality.csv: $(WORK)/found/lamp-test/manifest.csv
	mkdir -p $(@D) && iris-quality $< --measures quality,usable_area -o $@

$(TRUST)/reject+%.txt: $(TRUST)/lamp/codes.npz $(TRUST)/lamp/quality.csv
	iris-match $< | iris-eer --threshold 0.46281 --samples $(word 2,$^) --reject $* -o $@

# Half the subjects enrol five images of each eye. Then everyone is sought fifteen times, by one image of each eye.
$(TRUST)/search.txt:
	mkdir -p $(@D) && iris-encode $(DATA)/lamp/{051..075}/*/*0[1-5].jpg -o $(TRUST)/enrolled.npz
	for n in {06..20}; do iris-encode $(DATA)/lamp/{051..100}/*/*$$n.jpg \
		| iris-match $(TRUST)/enrolled.npz - --by subject --top 1 --fpir 1e-2; done \
		| awk -F, '/^probe,/ {next} {n[$$9]++; hit[$$9] += $$8 && ($$3 == $$4 || !$$9)} \
			END {print "found: " hit[0] " of " n[0] " strangers, " hit[1] " of " n[1] " enrolled"}' > $@

$(WORK)/trust.md: $(foreach rate,1e-4 1e-6,$(patsubst %,$(TRUST)/%.$(rate).json, \
			$(call product,interval lamp,none stripes glare motion overexposed lids posterised mesh lettering blocks))) \
		$(TRUST)/reject+quality.txt $(TRUST)/reject+usable_area.txt $(TRUST)/search.txt
	$(PYTHON) $(HERE)/tables.py listing $(filter %.json,$^) > $@ && tail -n +1 $(filter %.txt,$^) >> $@
