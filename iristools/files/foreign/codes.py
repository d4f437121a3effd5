"""Codes or vectors that were computed elsewhere, in an NPZ file of the user's."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from iristools import limits
from iristools.errors import IrisError
from iristools.files.samples.labels import automatic_labels
from iristools.files.samples.sample import capture_hash, new_sample
from iristools.files.tables import Row
from iristools.matching.template import Template

NEEDED = "the arrays path and code, and perhaps mask, eye and subject"


def read_codes(path: Path) -> Iterator[tuple[Row, Template]]:
    """Each row's labels and template. Without `eye`, the paths are labelled as images are."""
    arrays = _arrays(path)
    keys = arrays["path"].astype(str).tolist()
    if len(set(keys)) < len(keys):
        raise IrisError(f"{path}: a path occurs twice; paths must be unique")
    labels = automatic_labels(keys)[0]
    for index, (key, row) in enumerate(zip(keys, labels, strict=True)):
        row |= {"subject": str(arrays["eye"][index]).split("/")[0]} if "eye" in arrays else {}
        row |= {name: str(arrays[name][index]) for name in ("eye", "subject") if name in arrays}
        try:
            template = Template.from_code(
                code := arrays["code"][index], arrays["mask"][index] if "mask" in arrays else None
            )
        except IrisError as error:
            raise IrisError(f"{path}: {key}: {error}") from None
        yield new_sample(key).noting(**row, capture=capture_hash(key, code.tobytes())).row, template


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as file:
            if "header" in file:
                raise IrisError(f"{path}: holds no samples; to encode as it was encoded, pass it as --like")
            if any(info.compress_type and info.file_size > limits.FILE_BYTES for info in file.zip.infolist()):
                raise IrisError(f"{path}: a compressed array is over {limits.FILE_BYTES >> 20} MiB")
            arrays = {name: file[name] for name in ("path", "code", "mask", "eye", "subject") if name in file}
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile):
        raise IrisError(f"{path}: damaged, or it holds Python objects; save {NEEDED} with numpy.savez") from None
    lengths = {array.shape[:1] for array in arrays.values()}
    if not {"path", "code"} <= set(arrays) or len(lengths) > 1 or arrays["path"].ndim != 1 or not arrays["path"].size:
        raise IrisError(f"{path}: it must hold {NEEDED}, each with an entry for every sample")
    return arrays
