"""The endings by which files are taken for images and videos."""

IMAGE_SUFFIXES = {f".{name}" for name in "png jpg jpeg bmp tif tiff pgm ppm pnm jp2 j2k gif webp".split()}  # noqa: SIM905
VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm"}
SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
