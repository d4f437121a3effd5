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
subjects.lamp-train := 1-50
subjects.lamp-test := 51-100

# Those with published circles or masks, and all.
DATABASES := interval iitd mmu
TESTED := $(DATABASES) lamp tracker upol

# $(call word-of,2,iitd-test) is test.
word-of = $(word $1,$(subst -, ,$2))
# $(call piece,2,mmu+learned) is learned.
piece = $(word $1,$(subst +, ,$2))
raw = $(or $(raw.$1),$(DATA)/$(call word-of,1,$1) --subjects $(subjects.$1))
raw.tracker-train := $(DATA)/tracker/train --pattern '(?P<eye>[^_]+)_'
raw.tracker-test := $(DATA)/tracker/test --pattern '(?P<eye>[^_]+)_'
raw.upol-test := $(DATA)/upol --pattern '(?P<subject>\d+)(?P<side>[LR])_'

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
synth.shut := --eyes 150 --captures 1 --seed 1004 --shape 240x320 --radius 50 --closed

$(WORK)/synth/%/manifest.csv:
	iris-synth --varied $(synth.$*) -o $(@D)

# Cameras of our own making, for iris-downscale.
camera.clean := --kernel bilinear
camera.crisp := --kernel area --noise 1
camera.noisy := --kernel area --noise 2.5 --jpeg 88
camera.lossless := --kernel bilinear --noise 3 --frames 12
camera.mjpeg := --kernel area --noise 2.5 --frames 10 --codec mjpeg --quantizer 3
camera.h264 := --kernel area --noise 2.5 --frames 12 --codec h264 --quantizer 18
through-camera = iris-downscale $< --factor $(call piece,2,$*) $(camera.$(call piece,3,$*)) | iris-prep

# Training eyes as small cameras would give them, found anew and enlarged, as in small/lamp+7+noisy.
$(WORK)/small/%/manifest.csv: $(WORK)/found/$$(call piece,1,$$*)-train/manifest.csv
	$(through-camera) | iris-sr -o $(@D)

$(WORK)/shrunk/%/manifest.csv: $(WORK)/aligned/train/manifest.csv
	iris-downscale $< --size $* | iris-sr -o $(@D)

# Likewise from clips, as in fused/lamp+7+h264+0, which takes the first of every three images.
$(WORK)/fused/%/manifest.csv: $(WORK)/found/$$(call piece,1,$$*)-train/third-$$(call piece,4,$$*).csv
	$(through-camera) | iris-fuse -o $(@D)

$(foreach n,0 1 2,$(eval $(WORK)/found/%/third-$n.csv: $(WORK)/found/%/manifest.csv; awk 'NR == 1 || NR % 3 == $n' $$< > $$@))
