"""CSV tables, written so that spreadsheets keep text as text, and read as spreadsheets save them."""

import csv
import json
import math
import re
import tempfile
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from iristools.errors import IrisError

Row = dict[str, str]

RISKY = "=+-@' \t\r"  # a cell that starts with one of these gets an apostrophe in front, unless a number
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
TITLE_LINES = 20  # how far down a header is looked for
csv.field_size_limit(1 << 24)  # a long fused sequence lists many captures


def guard(text: str) -> str:
    """A cell that no spreadsheet takes for a formula, and whose outer spaces are kept."""
    risky = text and (text[0] in RISKY or text != text.strip()) and not NUMBER.fullmatch(text)
    return "'" + text if risky else text


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and guard(cell[1:]) == cell else cell.strip()


def number(row: Row, column: str) -> float:
    """A cell's finite value, with a decimal point or a decimal comma."""
    text = row.get(column, "").replace("−", "-")
    if not NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
        raise IrisError(f"{column} is {text!r}, which is not a number")
    return value


def as_key(cell: str) -> str:
    """A path as any system spells it, in the one form in which paths are compared."""
    return unicodedata.normalize("NFC", cell).replace("\\", "/").removeprefix("./")


def find_header(lines: Iterable[str], required: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The line number, the delimiter and the cells of the first line that names the required columns."""
    for index, line in enumerate(islice(lines, TITLE_LINES)):
        delimiter = ","
        with suppress(csv.Error):  # a title, or a single column
            delimiter = csv.Sniffer().sniff(line, ",;\t|").delimiter
        names = [unguard(name) for name in next(csv.reader([line], delimiter=delimiter), [])]
        if set(required) <= {plain_name(name) for name in names}:
            return index, delimiter, names
    return None


def plain_name(name: str) -> str:
    return name.lstrip("# ").lower().replace(" ", "_")


def read_table(path: Path, required: Collection[str], optional: Collection[str] = ()) -> Iterator[Row]:
    """The rows of a CSV file. The named columns are recognised in any case; others keep their names."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = find_header(file, required)
            if header is None:
                raise IrisError(f"{path}: no header line with the columns {', '.join(required)}")
            _, delimiter, names = header
            names = [plain_name(n) if plain_name(n) in (*required, *optional) else n for n in names]
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise IrisError(f"{path}: two columns are named {repeated[0]}; remove one")
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
            for cells in reader:
                if any(cell.strip() for cell in cells[len(names) :]):
                    raise csv.Error(f"line {header[0] + 1 + reader.line_num} has more cells than the header")
                cells += [""] * (len(names) - len(cells))
                row = {name: unguard(cell) for name, cell in zip(names, cells, strict=False) if name}
                if any(row.values()):
                    yield row
    except UnicodeDecodeError:
        raise IrisError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise IrisError(f"{path}: not a valid CSV file: {error}") from None


def read_by_path(path: Path, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Row]:
    """The rows of a table that has one for each image, by `as_key` of their `path`."""
    rows: dict[str, Row] = {}
    for row in read_table(path, ("path", *required), optional):
        if rows.setdefault(as_key(row["path"]), row) != row:
            raise IrisError(f"{path}: {row['path']} has two different rows; remove one")
    return rows


def write_table(file: IO[bytes], columns: Iterable[str], rows: Iterable[Row]) -> None:
    columns = list(columns)
    # The csv module quotes only the line ends that it writes itself, so it is told of both.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(line[:-2].encode() + b"\n")))
    writer.writerow(map(guard, columns))
    writer.writerows([guard(row.get(column, "")) for column in columns] for row in rows)


class RowSpool:
    """Rows kept on disk until the last has told which columns there are."""

    def __init__(self, columns: Iterable[str] = ()) -> None:
        self.columns: dict[str, Any] = dict.fromkeys(columns)
        self.count = 0
        self._file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115

    def add(self, row: Row) -> None:
        self.columns.update(row)
        self.count += 1
        self._file.write(json.dumps(row).encode() + b"\n")

    def __iter__(self) -> Iterator[Row]:
        self._file.seek(0)
        return map(json.loads, self._file)
