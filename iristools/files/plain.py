"""Plain folders and files of images, taken as samples."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import splitext

from iristools.errors import IrisError
from iristools.files.folder import HEADER, STAGING
from iristools.files.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from iristools.files.labels import automatic_labels
from iristools.files.sample import Sample, new_sample

LITTER_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


def is_video(sample: Sample) -> bool:
    return isinstance(sample.image, Path) and sample.image.suffix.lower() in VIDEO_SUFFIXES


def list_files(paths: Sequence[Path]) -> tuple[Path, list[str]]:
    """The folder that the inputs have in common, and the sorted relative paths of their images and videos."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  # links keep their names
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in absolute]))
    start = len(str(root).rstrip("/")) + 1
    keys = sorted(name[start:] for path in absolute for name in (_walk(path) if path.is_dir() else [str(path)]))
    if not keys:
        raise IrisError(f"{paths[0]}: no images or videos in it")
    for key in keys:
        if key != key.encode(errors="replace").decode():
            raise IrisError(f"{key!a}: this name, or the locale, is not UTF-8; rename it, or set LC_ALL=C.UTF-8")
    return root, keys


def read_plain(paths: Sequence[Path]) -> tuple[Iterator[Sample], int, str]:
    """The samples, their count, and where their labels came from."""
    root, keys = list_files(paths)
    labels, origin = automatic_labels(keys)
    stems = Counter(splitext(key)[0].lower() for key in keys)
    stems.update(key.lower() for key in keys)

    def samples() -> Iterator[Sample]:
        for key, row in zip(keys, labels, strict=True):
            stem = splitext(key)[0]
            name = stem if stems[stem.lower()] == 1 else key  # a.bmp beside a.png becomes a.bmp.png
            yield new_sample(key, root / key, **row).noting(image=f"images/{name}.png")

    return samples(), len(keys), origin


def _walk(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[str]:
    real = folder.resolve()
    if real in ancestors:  # a link back up
        return
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in LITTER_FOLDERS:
            continue
        if entry.is_dir():
            path = Path(entry.path)
            if not ((path / HEADER).exists() or (path / STAGING).exists()):  # an output kept among the sources
                yield from _walk(path, (*ancestors, real))
        elif splitext(entry.name)[1].lower() in SUFFIXES:
            yield entry.path
