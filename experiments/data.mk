# The databases as sample sets. docs/results.md says what $(DATA) must hold.

circles.interval := --circles $(HERE)/data/casia-interval-circles.csv
circles.iitd := --circles $(WORK)/annotations/iitd/circles.csv --masks $(WORK)/annotations/iitd/masks
circles.mmu := --circles $(WORK)/annotations/mmu/circles.csv --masks $(WORK)/annotations/mmu/masks

# Test subjects train and choose nothing.
subjects.interval-train := 1-116
subjects.interval-test := 117-249
subjects.iitd-train := 1-112
subjects.iitd-test := 113-224
subjects.mmu-train := 1-23
subjects.mmu-test := 24-46

DATABASES := interval iitd mmu

# $(call word-of,2,iitd-test) is test.
word-of = $(word $1,$(subst -, ,$2))
# $(call piece,2,mmu+learned) is learned.
piece = $(word $1,$(subst +, ,$2))
raw = $(DATA)/$(call word-of,1,$1) --subjects $(subjects.$1)

$(WORK)/annotations/interval/circles.csv:
	mkdir -p $(@D) && cp $(HERE)/data/casia-interval-circles.csv $@

$(WORK)/annotations/%/circles.csv:
	$(PYTHON) $(HERE)/annotate.py $* $(DATA)/$* $(DATA)/$*-masks $(@D)

# With the published circles and masks, as in marked/iitd-train.
$(WORK)/marked/%/manifest.csv: $(WORK)/annotations/$$(call word-of,1,$$*)/circles.csv
	iris-prep $(call raw,$*) $(circles.$(call word-of,1,$*)) -o $(@D)

# The super-resolution paper's protocol: aligned/train and aligned/test.
$(WORK)/aligned/%/manifest.csv:
	iris-prep $(call raw,interval-$*) $(circles.interval) --align --whole -o $(@D)

# With default options, as in found/mmu-test.
$(WORK)/found/%/manifest.csv:
	iris-prep $(call raw,$*) -o $(@D)

synth.close := --eyes 700 --captures 2 --seed 1001
synth.wide := --eyes 400 --captures 1 --seed 1002 --shape 240x320 --radius 42
synth.far := --eyes 200 --captures 1 --seed 1003 --shape 240x320 --radius 18
synth.shut := --eyes 150 --captures 1 --seed 1004 --shape 240x320 --radius 50 --closed

$(WORK)/synth/%/manifest.csv:
	iris-synth --varied $(synth.$*) -o $(@D)
