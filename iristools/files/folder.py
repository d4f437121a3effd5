"""Sample folders: PNG images and masks, and a manifest that appears last."""

import json
import os
import shutil
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from posixpath import dirname

from iristools.errors import IrisError
from iristools.files.columns import COLUMNS
from iristools.files.header import Header, parse_header
from iristools.files.output import lock
from iristools.files.sample import Sample, stored_sample
from iristools.files.tables import RowSpool, read_table, write_table

MANIFEST = "manifest.csv"
HEADER = "iristools.json"
STAGING = ".iristools-partial"  # where a run builds its output; a killed run leaves it behind
LEDGER = ".iristools-files"  # the files that a rerun may delete, since users edit the manifest


def is_sample_folder(folder: Path) -> bool:
    """True for finished and for unfinished ones."""
    return any((folder / name).exists() for name in (MANIFEST, HEADER, STAGING))


def read_folder(manifest: Path) -> tuple[Header, Iterator[Sample], int]:
    """The header, the samples with each sequence together, and their count."""
    folder = manifest.parent
    if not manifest.exists():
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


@contextmanager
def folder_writer(folder: Path, header: Header) -> Iterator[Callable[[Sample], None]]:
    """Give a function that adds a packed sample. An earlier output stays until the new one is whole."""
    with _claimed(folder, header) as staging:
        rows = RowSpool(COLUMNS)
        names = [HEADER]

        def add(sample: Sample) -> None:
            for name, content in stored_files(sample):
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                with (staging / name).open("xb") as file:
                    file.write(content)
                names.append(name)
            rows.add(sample.row)

        yield add
        (staging / HEADER).write_text(header.to_json())
        with (staging / MANIFEST).open("wb") as file:
            write_table(file, rows.columns, rows)
        _publish(staging, folder, names)


@contextmanager
def _claimed(folder: Path, header: Header) -> Iterator[Path]:
    if folder.exists() and not folder.is_dir():
        raise IrisError(f"{folder}: a file, but the output is a folder; choose another name")
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock(descriptor, folder)
        _check_ours(folder, header)
        shutil.rmtree(folder / STAGING, ignore_errors=True)
        (folder / STAGING).mkdir()
        try:
            yield folder / STAGING
        finally:
            shutil.rmtree(folder / STAGING)
            if created and not any(folder.iterdir()):
                folder.rmdir()
    finally:
        os.close(descriptor)


def _check_ours(folder: Path, header: Header) -> None:
    if not (folder / LEDGER).exists():
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise IrisError(f"{folder}: holds files that iristools did not write; choose another output")
    elif (folder / MANIFEST).exists() and (folder / HEADER).exists():
        earlier = parse_header((folder / HEADER).read_bytes(), folder / HEADER).history
        # A longer chain that ends in the same tool may well be reading this folder through a pipe.
        tools, now = ([entry.get("tool") for entry in history] for history in (earlier, header.history))
        if tools[-1:] != now[-1:] or header.history[: len(earlier)] == earlier != header.history:
            raise IrisError(f"{folder}: holds another step's output; remove it, or choose another output")


def _publish(staging: Path, folder: Path, names: list[str]) -> None:
    """Swap the files. Killed at any point, this leaves no manifest and a ledger that lists all of ours."""

    def record(files: list[str]) -> None:
        (staging / LEDGER).write_text(json.dumps(files))
        (staging / LEDGER).replace(folder / LEDGER)

    try:
        old = set(map(inside, json.loads((folder / LEDGER).read_bytes())))
    except FileNotFoundError:
        old = set()
    except (ValueError, TypeError, AttributeError):
        raise IrisError(f"{folder / LEDGER}: damaged; remove {folder} and run again") from None
    leaves = {Path(dirname(name)) for name in (*old, *names)}
    parents = {parent for leaf in leaves for parent in (leaf, *leaf.parents)} - {Path()}
    foreign = [folder / name for name in names if name not in old and os.path.lexists(folder / name)]
    foreign += [folder / parent for parent in parents if (folder / parent).is_symlink()]
    if foreign:
        raise IrisError(f"{foreign[0]}: iristools did not write this; move it away, or choose another output")
    record([*old, *names])
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in old.difference(names):
        (folder / name).unlink(missing_ok=True)
    for parent in parents:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name in names:
        (staging / name).replace(folder / name)
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):  # only the empty ones go
            (folder / parent).rmdir()
    record(names)
    (staging / MANIFEST).replace(folder / MANIFEST)
