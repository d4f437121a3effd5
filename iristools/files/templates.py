"""Template files: one NPZ with the manifest's columns and the encoder's arrays."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from iristools.encoding.code import Arrays, Identity
from iristools.errors import IrisError
from iristools.files.archive import MAGIC, PIECE, Archive, ArraySpool, write_archive
from iristools.files.header import Header, join_headers
from iristools.files.samples.columns import COLUMNS
from iristools.files.sources import STDIN, opened, source_name
from iristools.files.suffixes import SUFFIXES
from iristools.files.tables import Row, RowSpool
from iristools.matching.collection import PREFIX, Collection, Part
from iristools.registry import ENCODING

ROWS_AT_ONCE = 1024  # that are turned into columns


class TemplateFile(NamedTuple):
    name: str  # for messages
    header: Header
    templates: Collection


def is_archive(path: Path) -> bool:
    """Whether an input is an NPZ file, as against samples or images."""
    if path.is_dir() or (path != STDIN and path.suffix.lower() in SUFFIXES):
        return False
    if path != STDIN and not path.exists():
        raise IrisError(f"{path}: no such file or folder")
    return path.suffix.lower() == ".npz" or opened(path).peek(4).startswith(MAGIC)


def open_template_file(source: Path | IO[bytes], name: str = "") -> TemplateFile:
    """Open a template file by mapping it. The path `-` is standard input."""
    name = name or (source_name(source) if isinstance(source, Path) else "the input")
    piped = isinstance(source, Path) and (source == STDIN or not (source.is_file() or source.is_dir()))
    archive = Archive(opened(source) if isinstance(source, Path) and piped else source, name, "templates")
    try:
        encoder = dict(archive.header.details["encoder"])
        ENCODING[encoder["method"]]
    except IrisError as error:
        raise IrisError(f"{name}: {error}") from None
    except (LookupError, TypeError, ValueError):
        raise IrisError(f"{name}: its header names no encoder; make it again") from None
    return TemplateFile(name, archive.header, Collection(encoder, [Part(archive)]))


def by_run(files: Sequence[TemplateFile]) -> list[TemplateFile]:
    """Each file alone, but all the shards of a run as one. All must be encoded alike."""
    groups: list[list[TemplateFile]] = []
    for file in files:
        if file.templates.encoder != files[0].templates.encoder:
            remedy = f"run iris-encode --like {files[0].name}"
            raise IrisError(f"{file.name}: encoded differently from {files[0].name}; {remedy}")
        if groups and (shard := groups[-1][0].header.shard) and len(groups[-1]) < shard[1]:
            groups[-1].append(file)
        else:
            groups.append([file])
    return [_joined(sorted(group, key=lambda file: file.header.shard or ())) for group in groups]


def write_collection(file: IO[bytes], header: Header, templates: Collection) -> None:
    """Write templates that are already in arrays or in other files, in little memory."""
    arrays = {name: _JoinedArray(name, templates.parts) for name in templates.names}
    write_archive(file, replace(header, details={"encoder": templates.encoder}), arrays)


def write_templates(
    file: IO[bytes],
    header: Header,
    encoder: Identity,
    blank: Arrays,
    items: Iterable[tuple[Row, Arrays]],
) -> None:
    """Write rows with their templates. `blank` gives the arrays their types even if there are none."""
    rows = RowSpool(COLUMNS)
    spools = {PREFIX + name: ArraySpool() for name in blank}
    for name, array in blank.items():
        spools[PREFIX + name].extend(array[:0])
    widths: dict[str, int] = {}
    for row, arrays in items:
        rows.add(row)
        widths |= {name: len(text) for name, text in row.items() if len(text) > widths.get(name, 1)}
        for name, array in arrays.items():
            spools[PREFIX + name].extend(array)
    check_columns(rows.columns)
    columns = {name: ArraySpool() for name in rows.columns}
    remaining = iter(rows)
    for _ in range(rows.count // ROWS_AT_ONCE + 1):
        part = list(islice(remaining, ROWS_AT_ONCE))
        for name, spool in columns.items():
            spool.extend(np.array([row.get(name, "") for row in part], f"U{widths.get(name, 1)}"))
    write_archive(file, replace(header, details={"encoder": encoder}), columns | spools)


def check_columns(names: Iterable[str]) -> None:
    for name in names:
        if name == "header" or name.startswith(PREFIX):
            raise IrisError(f"a template file cannot hold a column named {name!r}; rename it")


def _joined(shards: Sequence[TemplateFile]) -> TemplateFile:
    header = join_headers([shard.header for shard in shards], [shard.name for shard in shards])
    parts = [part for shard in shards for part in shard.templates.parts]
    return TemplateFile(shards[0].name, header, Collection(shards[0].templates.encoder, parts))


class _JoinedArray:
    """One array of all the parts of a collection, as `archive.Pieces`."""

    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        self.name, self.parts = name, parts
        layouts = [_layout(part.arrays, name) for part in parts]
        if len({shape[1:] for shape, _ in layouts}) > 1:
            raise IrisError("the templates do not have the layout that their encoder states; make them again")
        kept = (part.entries(name) for part in parts)
        length = sum(shape[0] if k is None else int(k.sum()) for (shape, _), k in zip(layouts, kept, strict=True))
        self.shape, self.dtype = (length, *layouts[0][0][1:]), np.result_type(*(dtype for _, dtype in layouts))

    def pieces(self) -> Iterator[bytes]:
        length = max(PIECE // (self.dtype.itemsize * math.prod(self.shape[1:]) or 1), 1)
        for part in self.parts:
            kept, start = part.entries(self.name), 0
            for piece in _pieces(part.arrays, self.name, length):
                chosen = piece if kept is None else piece[kept[start : start + len(piece)]]
                yield chosen.astype(self.dtype, copy=False).tobytes()
                start += len(piece)


def _layout(arrays: Mapping[str, np.ndarray], name: str) -> tuple[tuple[int, ...], np.dtype]:
    if name not in arrays:  # a column that only other parts have
        return _layout(arrays, "path")[0], np.dtype("U1")
    return arrays.layout(name) if isinstance(arrays, Archive) else (arrays[name].shape, arrays[name].dtype)


def _pieces(arrays: Mapping[str, np.ndarray], name: str, length: int) -> Iterator[np.ndarray]:
    if name in arrays and isinstance(arrays, Archive):
        return arrays.parts(name, length)
    array = arrays[name] if name in arrays else np.full(_layout(arrays, name)[0], "")
    return (array[start : start + length] for start in range(0, len(array), length))
