# Every model, each network in a job of its own so that several share a GPU.

DEVICE ?= cpu
MODELS := $(WORK)/models

# $(call train,TASK,MINUTES): the minutes are those that the shipped weights had, on a shared GPU.
train = mkdir -p $(@D) && iris-train $1 $(filter %/manifest.csv,$+) $(addprefix --init ,$(filter %.npz,$+)) \
	--device $(DEVICE) --minutes $2 -o $@
# Joins networks into one model, and trains no further.
assemble = $(call train,$1,0)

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

$(MODELS)/srcnn.npz: $(ALIGNED) $(MODELS)/ft2.npz $(MODELS)/ft4.npz
	$(call assemble,srcnn)

$(MODELS)/sae.npz: $(ALIGNED)
	$(call train,sae,3)

$(MODELS)/pca.npz: $(ALIGNED)
	$(call train,pca,0)

# A set that is named three times is drawn from three times as often.
$(MODELS)/net-%.npz: $(ALIGNED) $(ALIGNED) $(ALIGNED) $(call sets,marked,$(call training,))
	$(call train,net,8) --part $*

$(MODELS)/net.npz: $(ALIGNED) $(foreach part,x2 x4 x8 x16,$(MODELS)/net-$(part).npz)
	$(call assemble,net)

# As in segmenter-without-mmu-locator.npz. The shipped models are those without none.
$(MODELS)/segmenter-without-%.part.npz: $$(call sets,marked,$$(call training,$$(call word-of,1,$$*))) \
		$(call sets,synth,close wide far shut)
	$(call train,segmenter,$(minutes.$(call word-of,2,$*))) --negatives $(DATA)/t91 --part $(call word-of,2,$*)

$(MODELS)/segmenter-without-%.npz: $(call sets,synth,wide) \
		$(foreach part,locator outliner,$(MODELS)/segmenter-without-%-$(part).part.npz)
	$(call assemble,segmenter)

minutes.locator := 8
minutes.outliner := 8
