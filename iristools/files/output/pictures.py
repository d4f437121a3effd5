"""One picture as a file of any format that we read."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from iristools.errors import IrisError
from iristools.files.output.kinds import MARKS
from iristools.files.suffixes import IMAGE_SUFFIXES

JPEG_QUALITY = 95  # below that, fine iris texture suffers


def picture_format(path: Path | None, asked: str | None) -> str | None:
    """The extension of the one picture to write, if the output is one. A folder stays one, whatever its name."""
    named = path.suffix.lower() if path and path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir() else None
    formats = Image.registered_extensions() if asked and named else {}
    if formats.get(f".{asked}") != formats.get(named or ""):
        raise IrisError(f"{path}: not the name for --format {asked}; leave out one of the two")
    return named or (asked and f".{asked}")


def encode_picture(pixels: np.ndarray, extension: str, kind: str) -> bytes:
    """Grey or RGB uint8 pixels as a file, without loss if the format allows, and marked as one of `kinds.MARKS`."""
    form, mark, file, notes = Image.registered_extensions()[extension], MARKS[kind], io.BytesIO(), PngInfo()
    notes.add_text("Comment", mark)
    options: dict[str, dict[str, object]] = {
        "PNG": {"pnginfo": notes},
        "JPEG": {"comment": mark, "quality": JPEG_QUALITY},
        "JPEG2000": {"comment": mark, "no_jp2": extension == ".j2k"},
        "TIFF": {"description": mark},
        "GIF": {"comment": mark},
        "WEBP": {"xmp": f"<x:xmpmeta xmlns:x='adobe:ns:meta/' x:xmptk='{mark}'/>".encode(), "lossless": True},
    }
    picture = Image.fromarray(pixels)
    (picture.convert("RGB") if extension == ".ppm" else picture).save(file, form, **options.get(form, {}))
    # Pillow writes no comment into these two.
    if form == "PPM":
        return file.getvalue().replace(b"\n", f"\n# {mark}\n".encode(), 1)
    return file.getvalue() + mark.encode() * (form == "BMP")
