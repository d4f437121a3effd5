"""Image files to grey uint8 pixels, and back to PNG."""

import io
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from iristools import limits
from iristools.errors import IrisError, UnreadableError

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "JPEG2000", "GIF", "WEBP")
IMAGE_SUFFIXES = {f".{name}" for name in "png jpg jpeg bmp tif tiff pgm ppm pnm jp2 j2k gif webp".split()}  # noqa: SIM905
VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm"}
STORED = [cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise UnreadableError(f"over the limit of {limits.FILE_BYTES >> 20} MiB for an image")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"{error.strerror}: {path}") from None


def decode_image(data: bytes) -> np.ndarray:
    """Upright grey pixels. Colour becomes Rec. 601 luma; deep images keep their 8 highest bits in use."""
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(io.BytesIO(data), formats=FORMATS)
            limits.check_pixels(picture.size[::-1])
            if picture.format == "PNG":  # decoding alone does not look at the checksums
                Image.open(io.BytesIO(data), formats=["PNG"]).verify()
            deep_colour = picture.mode in ("RGB", "RGBA") and bool(re.search(";16|65535", str(picture.tile[0].args)))
            ImageOps.exif_transpose(picture, in_place=True)
        if deep_colour:  # Pillow would drop the low byte, where 10- and 12-bit data lies
            flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
            return _eight_bits(np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), flags)))
        if picture.mode == "F":
            raise UnreadableError("floating-point pixels have no fixed range; save them as 8 or 16 bits")
        if picture.mode.startswith("I"):
            return _eight_bits(np.asarray(picture))
        return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
    except Image.UnidentifiedImageError:
        raise UnreadableError("not a PNG, JPEG, BMP, TIFF, PGM, JPEG 2000, GIF or WebP image") from None
    except IrisError as error:
        raise UnreadableError(str(error)) from None
    except Exception as error:  # decoders raise all sorts on damaged files
        raise UnreadableError(f"damaged image: {error}") from None


def decode_mask(data: bytes) -> np.ndarray:
    """True where a mask is in the upper half of its own range, be that 0 to 1 or 0 to 255."""
    pixels = decode_image(data)
    return pixels > pixels.max() // 2


def encode_png(pixels: np.ndarray, *, compress: bool = True) -> bytes:
    """A PNG of a uint8 image or a boolean mask. Compressing takes ten times as long, so pipes do without."""
    if pixels.dtype == bool:
        return cv2.imencode(".png", pixels.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
    return cv2.imencode(".png", pixels, [] if compress else STORED)[1].tobytes()


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.min() < 0 or pixels.max() >= 1 << 16:
        raise UnreadableError("its pixels do not fit in 16 unsigned bits")
    depth = next(bits for bits in (8, 10, 12, 14, 16) if pixels.max() < 1 << bits)
    return (pixels >> (depth - 8)).astype(np.uint8)
