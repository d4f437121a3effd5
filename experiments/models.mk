# Every model, each network in a job of its own so that several share a GPU.

DEVICE ?= cpu
# By how much to stretch every training time. The times below are minutes on an H100 shared by ten jobs.
STRETCH ?= $(if $(filter cpu,$(DEVICE)),10,1)
MODELS := $(WORK)/models

# $(call train,TASK,MINUTES)
train = mkdir -p $(@D) && iris-train $1 $(filter %/manifest.csv,$+) $(addprefix --init ,$(filter %.npz,$+)) \
	--device $(DEVICE) --minutes $$(awk 'BEGIN {print $2 * $(STRETCH)}') -o $@
# Joins networks into one model.
assemble = iris-train $1 $(addprefix --init ,$^) --join -o $@

sets = $(foreach name,$2,$(WORK)/$1/$(name)/manifest.csv)
ALIGNED := $(call sets,aligned,train)
TRAINING := $(addsuffix -train,$(DATABASES))

# The paper's networks: from scratch (fs), on natural images (tl), and those fine-tuned (ft).
$(MODELS)/fs%.npz: $(ALIGNED)
	$(call train,srcnn,1) --part x$*

$(MODELS)/tl%.npz:
	$(call train,srcnn,1) $(DATA)/t91 --part x$*

$(MODELS)/ft%.npz: $(ALIGNED) $(MODELS)/tl%.npz
	$(call train,srcnn,$(if $(filter 2 4,$*),3,1)) --part x$*

$(MODELS)/srcnn.npz: $(MODELS)/ft2.npz $(MODELS)/ft4.npz
	$(call assemble,srcnn)

$(MODELS)/sae.npz: $(ALIGNED)
	$(call train,sae,3)

$(MODELS)/pca.npz: $(ALIGNED)
	mkdir -p $(@D) && iris-train pca $^ -o $@

# The shipped segmenter, net and code are those of release 0.1.0, trained further. Steps are sized for a CPU.
$(MODELS)/released-%.npz:
	mkdir -p $(@D) && git -C $(HERE) show 4363ce6:iristools/weights/$*.npz > $@

# $(call further,TASK,PART)
further = iris-train $1 $(filter-out %.npz,$+) --init $(filter %.npz,$+) --part $2 --steps $(steps.$2) \
	--device $(DEVICE) -o $@

steps.x4 := 5500
steps.x8 := 4500
steps.burst := 2600
steps.outliner := 3000
steps.r7 := 600
steps.r13 := 2600
steps.r26 := 1600
steps.r106 := 2600

# A set that is named twice is drawn from twice as often.
PICTURES := $(call sets,found,$(addsuffix -train,interval iitd mmu lamp lamp tracker)) $(call sets,synth,close) $(DATA)/t91

$(MODELS)/net-%.npz: $(ALIGNED) $(PICTURES) $(DATA)/t91 $(MODELS)/released-net.npz
	$(call further,net,$*)

$(MODELS)/net-joined.npz: $(MODELS)/released-net.npz $(foreach part,x4 x8,$(MODELS)/net-$(part).npz)
	$(call assemble,net)

# With no steps, the networks that lack an 8-bit twin get one.
$(MODELS)/net.npz: $(ALIGNED) $(PICTURES) $(MODELS)/net-joined.npz
	iris-train net $(filter-out %.npz,$+) --init $(filter %.npz,$+) --steps 0 -o $@

$(WORK)/found/%/agreeing.csv: $(WORK)/found/%/manifest.csv
	$(PYTHON) $(HERE)/agreeing.py $< > $@

OUTLINED := $(call sets,marked,$(TRAINING)) $(foreach name,lamp tracker,$(WORK)/found/$(name)-train/agreeing.csv) \
	$(call sets,synth,close wide shut)

$(MODELS)/outliner.npz: $(OUTLINED) $(MODELS)/released-segmenter.npz
	$(call further,segmenter,outliner) --negatives $(DATA)/t91

$(MODELS)/segmenter.npz: $(OUTLINED) $(MODELS)/outliner.npz
	iris-train segmenter $(filter %.csv,$+) --negatives $(DATA)/t91 --init $(filter %.npz,$+) --steps 0 -o $@

$(MODELS)/burst.npz: $(PICTURES)
	iris-train burst $+ --steps $(steps.burst) --device $(DEVICE) -o $@

SHARP := $(ALIGNED) $(call sets,found,$(addsuffix -train,interval iitd mmu lamp tracker))
small.r7 := $(call sets,shrunk,15) $(call sets,small,lamp+12+crisp)
small.r13 := $(call sets,shrunk,29) $(call sets,small,lamp+7+clean lamp+6.5+noisy interval+8+noisy iitd+7+crisp) \
	$(call sets,fused,lamp+7+lossless+0 lamp+6.5+h264+1 interval+7+h264+0 iitd+7+mjpeg+0)
small.r26 := $(call sets,shrunk,57) $(call sets,small,lamp+4+noisy iitd+4.5+crisp)

$(MODELS)/code-r%.npz: $(SHARP) $$(small.r$$*) $(MODELS)/released-code.npz
	$(call further,code,r$*)

# The judge is not trained further, and only gets its 8-bit twin.
steps.judge := 0
$(MODELS)/code-judge.npz: $(SHARP) $(MODELS)/released-code.npz
	$(call further,code,judge)

$(MODELS)/code.npz: $(MODELS)/released-code.npz $(foreach part,r7 r13 r26 r106 judge,$(MODELS)/code-$(part).npz)
	$(call assemble,code)

# Manual circles are the less steady, and so teach the most.
$(MODELS)/fuser.npz: $(call sets,marked,interval-train interval-train) $(call sets,found,$(TRAINING))
	mkdir -p $(@D) && iris-train fuser $+ --steps 2400 --device $(DEVICE) -o $@

$(MODELS)/gmm.npz: $(call sets,marked,$(TRAINING))
	mkdir -p $(@D) && iris-train gmm $^ -o $@
