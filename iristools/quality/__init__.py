"""Measures of image quality, with a reference and without."""

REFERENCE_MEASURES = ("psnr", "ssim", "vif", "vif_wavelet", "iou")
EYE_MEASURES = (
    *("usable_area", "iris_radius", "dilation", "concentricity", "sclera_contrast", "pupil_contrast"),
    *("grey_scale_use", "margin", "sharpness", "confidence", "gq", "pupil_circularity", "gaze", "quality"),
)
STRIP_MEASURES = ("usable_area", "confidence", "gq", "quality")
