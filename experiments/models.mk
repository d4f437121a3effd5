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
# The training sets of the databases, less the one named.
training = $(addsuffix -train,$(filter-out $1,$(DATABASES)))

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
	$(call train,pca,0)

# A set that is named three times is drawn from three times as often.
$(MODELS)/net-%.npz: $(ALIGNED) $(ALIGNED) $(ALIGNED) $(call sets,marked,$(call training,))
	$(call train,net,8) --part $*

$(MODELS)/net.npz: $(foreach part,x2 x4 x8 x16,$(MODELS)/net-$(part).npz)
	$(call assemble,net)

# Models without one database, as in segmenter-without-mmu.npz. The shipped ones are those without none.
omitted = $(call word-of,1,$*)
part = $(call word-of,2,$*)
minutes = $(word $(if $(filter none,$(omitted)),1,2),$(minutes.$(part)))

minutes.locator := 8 2.5
minutes.outliner := 8 4
minutes.r7 := 4 0.3
minutes.r13 := 7 0.5
minutes.r26 := 6 2.5
minutes.r106 := 8 4
minutes.judge := 2.5 1

$(MODELS)/segmenter-without-%.part.npz: $$(call sets,marked,$$(call training,$$(omitted))) \
		$(call sets,synth,close wide far shut)
	$(call train,segmenter,$(minutes)) --negatives $(DATA)/t91 --part $(part)

$(MODELS)/segmenter-without-%.npz: $(foreach part,locator outliner,$(MODELS)/segmenter-without-%-$(part).part.npz)
	$(call assemble,segmenter)

# As in found-without/mmu-iitd-train: IIT Delhi's training subjects, by the segmenter that never saw MMU 1.
$(WORK)/found-without/%/manifest.csv: $(MODELS)/segmenter-without-$$(omitted).npz
	iris-prep $(call raw,$(patsubst $(omitted)-%,%,$*)) --model $< -o $(@D)

found = $(if $(filter none,$1),$(ALIGNED) $(call sets,found,$(call training,)), \
	$(call sets,found-without,$(addprefix $1-,$(call training,$1))))

$(MODELS)/code-without-%.part.npz: $$(call found,$$(omitted))
	$(call train,code,$(minutes)) --part $(part)

$(MODELS)/code-without-%.npz: $(foreach part,r7 r13 r26 r106 judge,$(MODELS)/code-without-%-$(part).part.npz)
	$(call assemble,code)

# Manual circles are the less steady, and so teach the most.
$(MODELS)/fuser.npz: $(call sets,marked,interval-train interval-train) $(call sets,found,$(call training,))
	mkdir -p $(@D) && iris-train fuser $+ --steps 2400 --device $(DEVICE) -o $@

$(MODELS)/gmm.npz: $(call sets,marked,$(call training,))
	$(call train,gmm,0)
