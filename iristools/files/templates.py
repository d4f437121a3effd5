"""Template files: one NPZ with the manifest's columns and the encoder's arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from iristools.encoding import METHODS
from iristools.encoding.code import Arrays
from iristools.errors import IrisError
from iristools.files.archive import Archive, ArraySpool, write_archive
from iristools.files.columns import COLUMNS
from iristools.files.header import Header, join_headers
from iristools.files.sources import STDIN, source_name, standard_input
from iristools.files.tables import Row, RowSpool


@dataclass(frozen=True)
class Templates:
    """The templates of one file, mapped, or of several, joined."""

    header: Header
    archives: Sequence[Archive]

    @property
    def encoder(self) -> dict[str, Any]:
        return dict(self.header.details["encoder"])

    def __len__(self) -> int:
        return sum(len(archive["path"]) for archive in self.archives)

    def column(self, name: str) -> np.ndarray:
        """A column of the manifest, as text; empty where a file lacks it."""
        return _joined([a[name] if name in a else np.full(len(a["path"]), "") for a in self.archives])

    def arrays(self) -> Arrays:
        """The encoder's arrays."""
        names = [name for name in self.archives[0] if name.startswith("template/")]
        return {n.removeprefix("template/"): _joined([archive[n] for archive in self.archives]) for n in names}


def open_template_file(path: Path) -> Archive:
    """Open a template file, or `-` for standard input."""
    archive = Archive(standard_input() if path == STDIN else path, source_name(path), "templates")
    encoder = archive.header.details.get("encoder")
    if not isinstance(encoder, dict) or encoder.get("method") not in METHODS:
        raise IrisError(f"{archive.name}: its encoder is unknown; upgrade iristools")
    return archive


def open_collections(paths: Sequence[Path]) -> list[Templates]:
    """One collection for each file, but one for all the shards of a run. All must be encoded alike."""
    groups: list[list[Archive]] = []
    for archive in map(open_template_file, paths):
        first = groups[0][0] if groups else archive
        if archive.header.details["encoder"] != first.header.details["encoder"]:
            remedy = f"run iris-encode --like {first.name}"
            raise IrisError(f"{archive.name}: encoded differently from {first.name}; {remedy}")
        if groups and (shard := groups[-1][0].header.shard) and len(groups[-1]) < shard[1]:
            groups[-1].append(archive)
        else:
            groups.append([archive])
    groups = [sorted(group, key=lambda archive: archive.header.shard or ()) for group in groups]
    return [Templates(join_headers([a.header for a in g], [a.name for a in g]), g) for g in groups]


def write_templates(
    file: IO[bytes],
    header: Header,
    encoder: dict[str, Any],
    blank: Arrays,
    items: Iterable[tuple[Row, Arrays]],
) -> None:
    """Write rows with their templates. `blank` gives the arrays their types even if there are none."""
    rows = RowSpool(COLUMNS)
    spools = {f"template/{name}": ArraySpool() for name in blank}
    for name, array in blank.items():
        spools[f"template/{name}"].extend(array[:0])
    widths: dict[str, int] = {}
    for row, arrays in items:
        rows.add(row)
        widths |= {name: len(text) for name, text in row.items() if len(text) > widths.get(name, 1)}
        for name, array in arrays.items():
            spools[f"template/{name}"].extend(array)
    if taken := {"header", *spools} & set(rows.columns):
        raise IrisError(f"a template file cannot hold a column named {taken.pop()!r}; rename it")
    columns = {name: ArraySpool() for name in rows.columns}
    remaining = iter(rows)
    for _ in range(rows.count // 1024 + 1):
        part = list(islice(remaining, 1024))
        for name, spool in columns.items():
            spool.extend(np.array([row.get(name, "") for row in part], f"U{widths.get(name, 1)}"))
    write_archive(file, replace(header, details={"encoder": encoder}), columns | spools)


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
