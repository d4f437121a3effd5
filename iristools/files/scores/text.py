"""Scores as text, block by block: our CSV, and the files of bob, pyeer, OSIRIS and USIT."""

import io
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

import polars as pl

from iristools.errors import IrisError
from iristools.files.tables import TITLE_LINES, find_header, plain_name

BLOCK = 1 << 23  # bytes at a time
SIDES = ("probe", "reference")
FAULTS = (pl.exceptions.PolarsError, ValueError)

FILE_NAME = re.compile(r".*\.[A-Za-z]\w{1,3}")
WHOLE, FRACTION = re.compile(r"[-+]?\d+"), re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?|nan", re.IGNORECASE)


class Table(NamedTuple):
    required: tuple[str, ...]
    names: dict[str, str]  # ours for each of its columns
    similarity: bool  # whether higher is more alike


# What each kind of table calls our columns.
OURS = {name: name for name in ("probe_eye", "reference_eye", *SIDES, "selected", "shard", "mated", "match")}
BOB = {"score": "distance", "probe_subject_id": "probe_eye", "bio_ref_subject_id": "reference_eye"}
BOB |= {"probe_template_id": "probe", "bio_ref_template_id": "reference", "probe_key": "key"}
BOB |= {"probe_attack_type": "attack_type"}
TABLES = [
    Table(("score", "probe_subject_id", "bio_ref_subject_id"), BOB, similarity=True),
    *(
        Table((score, *names), OURS | {score: "distance"}, similarity=score != "distance")
        for score in ("distance", "similarity", "score")
        for names in (("probe_eye", "reference_eye"), SIDES)
    ),
]
# Files without a header, by their number of columns.
BOB_LISTS = {
    2: {0: "label", 1: "distance"},
    4: {0: "reference_eye", 1: "probe_eye", 2: "probe", 3: "distance"},
    5: {0: "reference_eye", 1: "reference", 2: "probe_eye", 3: "probe", 4: "distance"},
}
USIT_LIST = {0: "probe", 1: "reference", 2: "distance"}  # as OSIRIS's is; hd -b adds the shift


def text_tables(file: IO[bytes], name: str, genuine: bool | None) -> tuple[Iterator[pl.DataFrame], bool]:
    """Tables with our names for their columns, and whether the scores are similarities."""
    blocks = _blocks(file)
    first = next(blocks, b"").removeprefix(b"\xef\xbb\xbf")
    first = first if b"\n" in first else first.replace(b"\r", b"\n")  # Excel's "CSV (Macintosh)"
    head = first[: 1 << 16].splitlines(keepends=True)[:TITLE_LINES]
    try:
        lines = [line.decode() for line in head]
    except UnicodeDecodeError:
        raise IrisError(f"{name}: not UTF-8 text; save it as CSV UTF-8") from None
    words = [cells for line in lines if (cells := line.split()) and not line.startswith("#")]
    if not words:
        raise IrisError(f"{name}: empty; did the tool before this one fail?")
    shifts_last = _all(FRACTION, words, -2) and _all(WHOLE, words, -1)
    if genuine is not None:
        if shifts_last:
            raise IrisError(f"{name}: either of its last two columns could be the score; keep only that one")
        label = pl.lit("1" if genuine else "-1").alias("label")
        tables = _parsed(partial(_words, {-1: "distance"}, len(words[0])), chain([first], blocks), name)
        return (table.with_columns(label) for table in tables), True
    for required, names, similarity in TABLES:
        if header := find_header(lines, required):
            rest = first[sum(map(len, head[: header[0] + 1])) :]
            columns = [names.get(plain_name(cell)) for cell in header[2]]
            if twice := [cell for cell, c in zip(header[2], columns, strict=True) if c and columns.count(c) > 1]:
                raise IrisError(f"{name}: two columns are named {twice[0]}; remove one")
            if {"similarity", "score"} <= set(map(plain_name, header[2])) and "distance" not in required:
                raise IrisError(f"{name}: either similarity or score could be the score; remove one")
            tables = _parsed(partial(_cells, header[1], columns), chain([rest], blocks), name)
            return (map(_from_bob, tables) if names is BOB else tables), similarity
    count, file_names = len(words[0]), _all(FILE_NAME, words, 0) and _all(FILE_NAME, words, 1)
    if not 2 <= count <= 5 or (count == 2 and words[0][0] not in ("1", "-1")) or "," in words[0][-1]:
        wanted = "a CSV file with probe, reference, and distance or score; for pyeer's, use --genuine and --impostor"
        raise IrisError(f"{name}: not a known kind of scores; give {wanted}")
    if count == 3 or (count == 4 and file_names and shifts_last):
        return _parsed(partial(_words, USIT_LIST, count), chain([first], blocks), name), False
    if file_names or shifts_last:
        remedy = "keep just `file1 file2 distance`, or give a CSV file with probe_eye, reference_eye and distance"
        raise IrisError(f"{name}: its {count} columns could be bob's or USIT's; {remedy}")
    return map(_from_bob, _parsed(partial(_words, BOB_LISTS[count], count), chain([first], blocks), name)), True


def _all(pattern: re.Pattern[str], lines: Sequence[Sequence[str]], column: int) -> bool:
    return all(-len(words) <= column < len(words) and pattern.fullmatch(words[column]) for words in lines)


def _from_bob(table: pl.DataFrame) -> pl.DataFrame:
    """Flag presentation attacks, and name every sample: bob numbers them anew for each subject and each side."""
    if "label" in table:
        return table
    attack = pl.col("probe_eye").str.starts_with("attack")
    if "attack_type" in table:
        attack |= ~pl.col("attack_type").fill_null("").str.to_lowercase().is_in(["", "none", "null", "nan"])
    names = {"reference": pl.concat_str("reference_eye", pl.col("^reference$"), separator="/")}
    if probe := next((column for column in ("probe", "key") if column in table), None):
        names["probe"] = pl.concat_str("probe_eye", probe, pl.lit("probe"), separator="/")
    return table.with_columns(attack=attack.fill_null(False), **names)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """The file in pieces that end with a line, and not within quotes."""
    while block := file.read(BLOCK) + file.readline():
        while b'"' in block and block.count(b'"') % 2 and (line := file.readline()):
            block += line
        yield block


def _cells(delimiter: str, columns: Sequence[str | None], block: bytes) -> pl.DataFrame:
    unended = block[block.rfind(b"\n") + 1 :]
    if unended.strip() and unended.count(delimiter.encode()) + 1 < len(columns):
        raise ValueError("it is cut short")
    # Reading numbers directly is faster, but spreadsheets that part cells otherwise may write decimal commas.
    number = pl.Float64 if delimiter == "," else pl.String
    schema = {c or f"other {i}": number if c == "distance" else pl.String for i, c in enumerate(columns)}
    wanted = [index for index, column in enumerate(columns) if column]
    table = pl.read_csv(
        block, has_header=False, separator=delimiter, schema=schema, columns=wanted, raise_if_empty=False
    )
    if number == pl.String:
        table = table.with_columns(pl.col("distance").str.strip_chars().str.replace(",", ".").cast(pl.Float64))
    return table.filter(pl.sum_horizontal(pl.all().is_not_null()) > 1) if table["distance"].has_nulls() else table


def _words(columns: dict[int, str], count: int, block: bytes) -> pl.DataFrame:
    kind = pl.Float64 if count == 1 else pl.String
    lines = pl.read_csv(
        io.BytesIO(block),
        has_header=False,
        separator="\0",
        quote_char=None,
        comment_prefix="#",
        schema={"line": kind},
    ).drop_nulls()
    if count == 1:
        return lines.rename({"line": "distance"})
    words = lines["line"].str.extract_all(r"\S+")
    words = words.filter(words.list.len() > 0)
    if -1 not in columns and (words.list.len() != count).any():
        raise ValueError(f"it does not have {count} columns")
    kinds = {name: pl.Float64 if name == "distance" else pl.String for name in columns.values()}
    table = pl.DataFrame({name: words.list.get(index).cast(kinds[name]) for index, name in columns.items()})
    if "label" in table and not table["label"].is_in(["1", "-1"]).all():
        raise ValueError("it does not start with 1 or -1")
    return table


def _parsed(parse: Callable[[bytes], pl.DataFrame], blocks: Iterable[bytes], name: str) -> Iterator[pl.DataFrame]:
    def fails(text: bytes) -> bool:
        try:
            parse(text)
        except FAULTS:
            return True
        return False

    for block in blocks:
        try:
            yield parse(block)
        except FAULTS as error:
            lines = block.splitlines(keepends=True)
            at = bisect_left(range(len(lines) - 1), True, key=lambda last: fails(b"".join(lines[: last + 1])))
            line, cause = b"".join(lines[at : at + 1]).strip()[:200], str(error).splitlines()[0]
            raise IrisError(f"{name}: cannot read the line {line.decode(errors='replace')!r}: {cause}") from None
