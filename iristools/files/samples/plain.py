"""Plain folders and files of images, taken as samples."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import splitext
from typing import NamedTuple

from iristools.errors import IrisError
from iristools.files.samples.labels import automatic_labels
from iristools.files.samples.layout import HEADER, READY, STAGING
from iristools.files.samples.sample import Sample, new_sample
from iristools.files.suffixes import SUFFIXES, VIDEO_SUFFIXES

LITTER_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
IITD_STRIP = re.compile(r"(^|/)Normalized_Images/\d{3}_\d+\.bmp$")  # IIT Delhi hands these out among its eyes


def is_video(sample: Sample) -> bool:
    return isinstance(sample.image, Path) and sample.image.suffix.lower() in VIDEO_SUFFIXES


def list_files(paths: Sequence[Path]) -> tuple[Path, list[str]]:
    """The folder that the inputs have in common, and the sorted relative paths of their images and videos."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  # links keep their names
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in absolute]))
    start = len(str(root).rstrip("/")) + 1
    keys = sorted(name[start:] for path in absolute for name in (_walk(path) if path.is_dir() else [str(path)]))
    keys = [key for key in keys if not IITD_STRIP.search(key)]
    if not keys:
        raise IrisError(f"{paths[0]}: no images or videos in it")
    for key in keys:
        if key != key.encode(errors="replace").decode():
            raise IrisError(f"{key!a}: this name, or the locale, is not UTF-8; rename it, or set LC_ALL=C.UTF-8")
    return root, keys


class PlainSet(NamedTuple):
    samples: Iterator[Sample]
    root: Path  # the folder that the keys start from
    keys: list[str]
    label_origin: str  # where the labels came from; empty if the layout is ambiguous


def read_plain(paths: Sequence[Path]) -> PlainSet:
    root, keys = list_files(paths)
    labels, origin = automatic_labels(keys, root.parts[1:])
    stems = Counter(splitext(key)[0].lower() for key in keys)
    stems.update(key.lower() for key in keys)

    def samples() -> Iterator[Sample]:
        for key, row in zip(keys, labels, strict=True):
            stem = splitext(key)[0]
            name = stem if stems[stem.lower()] == 1 else key  # a.bmp beside a.png becomes a.bmp.png
            yield new_sample(key, root / key, **row).noting(image=f"images/{name}.png")

    return PlainSet(samples(), root, keys, origin)


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[str]:
    real = folder.resolve()
    if real in ancestors:  # a link back up
        return
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in LITTER_FOLDERS:
            continue
        if entry.is_dir():
            path = Path(entry.path)
            if not any((path / name).exists() for name in (HEADER, STAGING, READY)):  # an output among the sources
                yield from _walk(path, (*ancestors, real))
        elif splitext(entry.name)[1].lower() in SUFFIXES:
            yield entry.path
