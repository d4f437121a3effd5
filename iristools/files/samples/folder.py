"""Reading sample folders: PNG images and masks, and a manifest."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.header import Header, parse_header
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.layout import HEADER, MANIFEST, READY, STAGING, settle
from iristools.files.samples.sample import Sample, stored_sample
from iristools.files.tables import read_table


def is_sample_folder(folder: Path) -> bool:
    """True for finished and for unfinished ones."""
    return any((folder / name).exists() for name in (MANIFEST, HEADER, STAGING, READY))


def read_folder(manifest: Path) -> tuple[Header, Iterator[Sample], int]:
    """The header, the samples with each sequence together, and their count."""
    folder = manifest.parent
    settle(folder)
    if not manifest.is_file():
        raise IrisError(f"{folder}: unfinished, it has no {MANIFEST}; run the tool that makes it again")
    header = Header("eyes")
    if (folder / HEADER).exists():
        header = parse_header((folder / HEADER).read_bytes(), folder / HEADER)

    def samples() -> Iterator[Sample]:
        root = folder.absolute()
        for row in read_table(manifest, ("path", "image"), COLUMNS):
            try:
                image, mask = (_stored(root, row[c]) if row.get(c) else None for c in ("image", "mask"))
                yield stored_sample(row, image, mask)
            except IrisError as error:
                raise IrisError(f"{manifest}: {error}") from None

    order: dict[str, int] = {}
    count, scattered = 0, False
    for sample in samples():
        scattered |= order.setdefault(sample.sequence, len(order)) != len(order) - 1
        count += 1
    if scattered:  # someone sorted the manifest
        return header, iter(sorted(samples(), key=lambda sample: order[sample.sequence])), count
    return header, samples(), count


def inside(name: str) -> str:
    """A relative path that cannot lead out of its folder."""
    if name.startswith("/") or ".." in name.split("/") or "\0" in name:
        raise IrisError(f"the path {name!r} leads outside its folder")
    return name


def _stored(root: Path, name: str) -> Path:
    """Editors and file systems may each compose a name's accents in their own way."""
    path = root / inside(name)
    if name.isascii() or path.exists():
        return path
    return next(filter(Path.exists, (root / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))), path)


def stored_files(sample: Sample) -> Iterator[tuple[str, bytes]]:
    """The names and contents of a packed sample's files."""
    for column, content in (("image", sample.image), ("mask", sample.mask)):
        if isinstance(content, bytes):
            yield inside(sample.row[column]), content
