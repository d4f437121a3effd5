# Tables 1 to 3 and the DET figure of Othman et al. (2013), on sequences simulated from Interval's stills.
# A trial is named FRAMES-SEVERITY-SEED, and the seed also chooses the two stills of each eye.

FUSION := $(WORK)/fusion
STILLS := $(WORK)/marked/interval-test
SEEDS ?= 1 2 3 4 5 6
VARIANTS ?= 2-1 4-1 20-1 50-1 8-0.5 8-1.5

trial = $(call piece,1,$*)
seed = $(call word-of,3,$(trial))
is-query = $(if $(filter query,$(call piece,2,$*)),1,0)

# For each eye with two stills or more, the one that the seed picks, or the one after it.
$(STILLS)/%.pick.csv: $(STILLS)/manifest.csv
	awk -F, -v pick=$$(($(seed) + $(is-query))) \
		'NR == FNR {n[$$4]++; next} FNR == 1 || n[$$4] > 1 && seen[$$4]++ == pick % n[$$4]' $< $< > $@

$(FUSION)/%+eyes.tar: $(STILLS)/%.pick.csv
	mkdir -p $(@D)
	iris-downscale $< --frames $(call word-of,1,$(trial)) --severity $(call word-of,2,$(trial)) --seed $(seed) \
		> $@.partial && mv $@.partial $@

$(FUSION)/%+frames.tar: $(FUSION)/%+eyes.tar
	iris-normalize $< > $@.partial && mv $@.partial $@

# With no circles given: iris-prep looks at the pixels alone.
$(FUSION)/%+automatic.tar: $(FUSION)/%+eyes.tar
	iris-prep $< | iris-normalize | iris-fuse > $@.partial && mv $@.partial $@

fusing.plain := --method mean --no-enlarge
fusing.mean := --method mean
fusing.gq := --method gq
fusing.lq := --method lq
fusing.registered := --method lq --register
fusing.robust := --method robust

define fusion-rule
$(FUSION)/%+$1.tar: $(FUSION)/%+frames.tar
	iris-fuse $$< $(fusing.$1) > $$@.partial && mv $$@.partial $$@
endef
$(foreach how,plain mean gq lq registered robust,$(eval $(call fusion-rule,$(how))))

$(FUSION)/%+gabor2d.npz: $(FUSION)/%.tar
	iris-encode $< --method gabor2d -o $@

$(FUSION)/%+learned.npz: $(FUSION)/%.tar
	iris-encode $< -o $@

scoring.n1min := --by reference-sequence --combine min
scoring.n1mean := --by reference-sequence --combine mean
scoring.nmmin := --by sequence --combine min
scoring.nmmean := --by sequence --combine mean
fused = $(if $(scoring.$(call piece,2,$*)),frames,$(call piece,2,$*))+$(call piece,3,$*)

# As in fusion-scores/8-1-3+lq+gabor2d.npz.
$(FUSION)-scores/%.npz: $(FUSION)/$$(trial)+target+$$(fused).npz $(FUSION)/$$(trial)+query+$$(fused).npz
	mkdir -p $(@D) && iris-match $^ $(scoring.$(call piece,2,$*)) -o $@

pooled = $(foreach seed,$(if $(filter 8-1,$1),$(SEEDS),1),$(FUSION)-scores/$1-$(seed)+$2.npz)

# As in 8-1+lq+gabor2d.json.
$(FUSION)/%.json: $$(call pooled,$$(trial),$$(call piece,2,$$*)+$$(call piece,3,$$*))
	iris-eer $^ --pool --json -o $@

# For the figure, each method's trials become one file.
$(FUSION)-pooled/%.csv: $(foreach seed,$(SEEDS),$(FUSION)/8-1-$(seed)+target+%+gabor2d.npz \
		$(FUSION)/8-1-$(seed)+query+%+gabor2d.npz)
	mkdir -p $(@D) && printf '%s %s\n' $^ | xargs -L 1 iris-match | awk 'NR == 1 || !/^probe,/' > $@

$(WORK)/fusion-det.svg: $(foreach how,mean gq lq robust,$(FUSION)-pooled/$(how).csv)
	iris-eer $^ $(foreach name,$(basename $(^F)),--name '$(name), simulated') --det $@ -o /dev/null

# One real video, cut into sequences of 20 frames.
$(FUSION)/video/manifest.csv:
	iris-prep $(DATA)/deepvog/demo.mp4 --cut 20 --max-failed 1 -o $(@D)

restoring.frames := iris-normalize
restoring.lq := iris-normalize | iris-fuse --method lq

$(FUSION)/video-%.csv: $(FUSION)/video/manifest.csv
	iris-select $< | $(restoring.$*) | iris-encode | iris-match --same-capture -o $@

SCHEMES := frames n1min n1mean nmmin nmmean plain mean gq lq registered robust automatic

$(WORK)/fusion.md: $(foreach how,$(SCHEMES),$(FUSION)/8-1+$(how)+gabor2d.json) \
		$(foreach how,mean lq robust automatic,$(FUSION)/8-1+$(how)+learned.json) \
		$(foreach variant,$(VARIANTS),$(foreach how,lq robust,$(FUSION)/$(variant)+$(how)+gabor2d.json)) \
		$(foreach how,frames mean lq robust superres,$(FUSION)/video-$(how).csv) $(WORK)/fusion-det.svg
	$(PYTHON) $(HERE)/tables.py listing $(filter-out %.svg,$^) > $@
