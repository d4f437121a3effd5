# Small images and clips from simulated cameras, which the tools are not told of.

CAMERAS := $(WORK)/cameras

lens.clean := --kernel area
lens.noisy := --kernel area --noise 2 --jpeg 90
lens.lossless := --kernel area --noise 3 --frames 16
lens.h264 := $(lens.lossless) --codec h264 --quantizer 18

# About forty images of a database are enough for a mean PSNR.
$(WORK)/found/%/forty.csv: $(WORK)/found/%/manifest.csv
	awk -v step=$$(($$(grep -c ,ok, $<) / 40)) 'NR == 1 || /,ok,/ && n++ % step == 0' $< > $@

# Inside the iris, as in psnr+mmu+4+noisy+net.csv. iris-sr is given neither the circles nor the kernel.
$(CAMERAS)/psnr+%.csv: $(WORK)/found/$$(database)-test/forty.csv
	mkdir -p $(@D) && iris-downscale $$(awk -F, 'NR > 1 {print "$(<D)/" $$2}' $<) --factor $(call piece,2,$*) \
		$(lens.$(call piece,3,$*)) | iris-sr --method $(call piece,4,$*) -o $(basename $@)
	iris-quality $(basename $@)/images --reference $< --iris-only --measures psnr --mean -o $@

# The first eight images of each test eye of Lamp.
LAMP8 = $$(find -L $(DATA)/lamp/{051..100} -name '*0[1-8].jpg')

# Those seven times smaller, with their irises found anew.
$(CAMERAS)/lamp+%.tar:
	mkdir -p $(@D) && iris-downscale $(LAMP8) --factor 7 $(lens.$*) | iris-prep > $@.partial && mv $@.partial $@

restoring.nothing := iris-normalize
restoring.net := iris-sr | iris-normalize
restoring.mean := iris-normalize | iris-fuse --method mean
restoring.robust := iris-normalize | iris-fuse
restoring.superres := iris-fuse | iris-normalize

# As in eer+h264+superres.json.
$(CAMERAS)/eer+%.json: $(CAMERAS)/lamp+$$(call piece,1,$$*).tar
	< $< $(restoring.$(call piece,2,$*)) | iris-encode | $(measure)

$(WORK)/cameras.md: $(patsubst %,$(CAMERAS)/psnr+%.csv, \
			$(call product,$(call product,$(call product,$(TESTED),4 8),clean noisy),bicubic net)) \
		$(patsubst %,$(CAMERAS)/eer+%.json,$(call product,clean noisy,nothing net) \
			$(call product,lossless h264,mean robust superres))
	$(PYTHON) $(HERE)/tables.py listing $^ > $@
