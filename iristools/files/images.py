"""Image files to grey uint8 pixels, and back to PNG."""

import io
import re
import stat
import struct
import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from iristools import limits
from iristools.errors import IrisError, UnreadableError
from iristools.files import bare_png
from iristools.files.pixels import eight_bits, luma, upright

LZW, IN_PLANES = 5, 2  # as TIFF numbers a compression, and colours that are stored one after another

Decoded = tuple[np.ndarray, int]  # pixels of any depth, and their EXIF orientation


def read_file(path: Path) -> bytes:
    try:
        if regular_size(path) > limits.FILE_BYTES:
            raise UnreadableError(f"over the limit of {limits.FILE_BYTES >> 20} MiB for an image")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"{error.strerror}: {path}") from None


def regular_size(path: Path) -> int:
    """The size of a file. Raises for a FIFO or a device, whose reading might never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError(f"not a regular file: {path}")
    return status.st_size


def is_image(start: bytes) -> bool:
    """Whether a file that starts with these bytes is of a format that we read."""
    return any(signature.match(start) for signature, _ in READERS)


def is_several_images(data: bytes) -> bool:
    """Whether `cat` has joined images, of which a decoder would read only the first."""
    return b"\xff\xd9\xff\xd8\xff" in data if data.startswith(b"\xff\xd8") else data.find(data[:12], 1) > 0


def decode_image(data: bytes) -> np.ndarray:
    """The upright grey uint8 pixels (rows, columns) of an image file's bytes. Colour becomes Rec. 601 luma."""
    return luma(decode_colour(data))


def decode_colour(data: bytes) -> np.ndarray:
    """Upright uint8 pixels: (rows, columns) if the file is grey, or else (rows, columns, 3) in RGB order."""
    read = next((reader for signature, reader in READERS if signature.match(data)), None)
    if read is None:
        raise UnreadableError("not a PNG, JPEG, BMP, TIFF, PGM, JPEG 2000, GIF or WebP image")
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels, orientation = read(data)
        return upright(eight_bits(pixels), orientation)
    except IrisError as error:
        raise UnreadableError(str(error)) from None
    except Exception as error:  # decoders raise all sorts on damaged files
        raise UnreadableError(f"damaged image: {error.__cause__ or error}") from None


def decode_mask(data: bytes) -> np.ndarray:
    """True where a mask is in the upper half of its own range, be that 0 to 1 or 0 to 255."""
    pixels = decode_image(data)
    return pixels > pixels.max() // 2


def encode_png(pixels: np.ndarray, *, compress: bool = True) -> bytes:
    """A PNG of a uint8 image or a boolean mask. Compressing takes ten times as long, so pipes do without."""
    return cv2.imencode(".png", pixels)[1].tobytes() if compress and pixels.dtype != bool else bare_png.write(pixels)


@cache
def _imageio() -> Any:
    import imageio.v3

    # It seeks these optional codecs anew for every image, which takes as long as decoding one.
    missing: dict[str, Any] = {name: None for name in ("pillow_heif", "pillow_jxl") if not find_spec(name)}
    sys.modules.update(missing)
    return imageio.v3


def _opened(data: bytes, plugin: Any) -> Any:
    return _imageio().imopen(data, "r", plugin=plugin)


def _bare_grey_png(data: bytes) -> Decoded:
    """As we write them, two for each sample at every step of a pipe. imageio would take five times as long."""
    limits.check_pixels(struct.unpack_from(">II", data, 16)[::-1])
    if (pixels := bare_png.read(data)) is not None:
        return pixels, 1
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)) is None:
        raise ValueError("it is cut short, or fails its checksum")
    return pixels, 1


def _checked(data: bytes) -> Image.Image:
    """The file as Pillow sees it before decoding, if its size is allowed and its checksums, if any, are right."""
    picture = Image.open(io.BytesIO(data))
    limits.check_pixels(picture.size[::-1])
    picture.verify()
    return picture


def _by_pillow(data: bytes) -> Decoded:
    mode = _checked(data).mode
    wanted = None if mode[0] in "IF" or mode in ("L", "RGB") else "L" if mode in ("1", "LA") else "RGB"
    with _opened(data, "pillow") as file:
        return file.read(index=0, mode=wanted), file.metadata(index=0, exclude_applied=False).get("Orientation", 1)


def _by_ffmpeg(data: bytes, *, colour: bool = True) -> np.ndarray:
    with _opened(data, "pyav") as file:
        return file.read(index=0, format="rgb48le" if colour else "gray16le")


def _deep_colour(data: bytes) -> Decoded:
    """Pillow would drop the low byte, where 10- and 12-bit data lies."""
    _checked(data)
    with _opened(data, "pillow") as file:
        return _by_ffmpeg(data), file.metadata(exclude_applied=False).get("Orientation", 1)


def _tiff(data: bytes) -> Decoded:
    with _opened(data, "tifffile") as file:
        tags = file.metadata(index=..., page=0)
        limits.check_pixels((tags["ImageLength"], tags["ImageWidth"]))
        bits, colour = np.max(tags.get("BitsPerSample", 1)), tags.get("PhotometricInterpretation", 1) > 1
        if bits <= 8:  # Pillow knows every palette and compression of these
            return _by_pillow(data)
        if tags["compression"] == LZW and bits == 16:  # for which tifffile needs a further 80 MB of codecs
            return _by_ffmpeg(data, colour=colour), tags.get("Orientation", 1)
        pixels = file.read(index=..., page=0)
    if pixels.ndim == 3:
        channels = np.moveaxis(pixels, 0, 2) if tags["planar_configuration"] == IN_PLANES else pixels
        pixels = channels[..., :3] if colour else channels[..., 0]
    white_is_zero = tags.get("PhotometricInterpretation") == 0
    return (2 ** int(bits) - 1 - pixels if white_is_zero else pixels), tags.get("Orientation", 1)


# By a file's first bytes, whatever its name, the reader whose imageio plug-in knows that format best.
READERS: list[tuple[re.Pattern[bytes], Callable[[bytes], Decoded]]] = [
    (re.compile(signature, re.DOTALL), reader)
    for signature, reader in (
        (rb"\x89PNG.{20}\x10[\x02\x04\x06]|P6(\s+(#[^\n]*\n\s*)*\d+){2}\s+65535\s", _deep_colour),
        (rb"\x89PNG.{20}[\x01\x08]\0.{11}IDAT", _bare_grey_png),
        (rb"II[*+]\0|MM\0[*+]", _tiff),
        (rb"\x89PNG|\xff\xd8\xff|BM|P[1-6]\s|GIF8|RIFF....WEBP|\0\0\0\x0cjP  |\xff\x4f\xff\x51", _by_pillow),
    )
]
