"""Reading scores of any form as batches of pairs, with their samples and eyes numbered."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import polars as pl

from iristools.errors import IrisError
from iristools.evaluation.pairs import Pairs
from iristools.files.archive import MAGIC, Archive
from iristools.files.header import Header
from iristools.files.samples.labels import automatic_labels, read_path
from iristools.files.samples.patterns import check_labels, check_tracks
from iristools.files.scores.text import SIDES, text_tables
from iristools.files.sources import opened, source_name
from iristools.files.tables import as_key, unguard
from iristools.identity import identity
from iristools.matching.comparison import DECIMALS

BATCH = 1 << 20  # pairs of an NPZ file at a time
FLAGS = ("mated", "match")
NO_REFERENCE = "(nobody)"  # the name and the eye in the row of a probe that could be compared with none
SLOTS = 1 << 20  # for remembering names


class Numbering(dict[str, int]):
    """A number for each name, from 0. Names that `spelling` makes equal share one."""

    def __init__(self, spelling: Callable[[str], str]) -> None:
        self._spelling = spelling
        self._hashes, self._numbers = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS, np.int32)

    def __missing__(self, name: str) -> int:
        return self.setdefault(self._spelling(name), len(self))

    def numbers(self, cells: pl.Series) -> np.ndarray:
        """The numbers of a column. Cells met before are known by their 64-bit hashes: twice as fast as categories."""
        hashes = cells.hash().to_numpy()
        slots = hashes.view(np.int64) & (SLOTS - 1)
        numbers, new = self._numbers[slots], np.flatnonzero(self._hashes[slots] != hashes)
        # A new name mostly comes as a run, of which only the start need be sorted.
        starts = np.flatnonzero(np.diff(hashes[new], prepend=~hashes[new[:1]]))
        met = new[starts]
        _, firsts, which = np.unique(hashes[met], return_index=True, return_inverse=True)
        found = np.array([self[unguard(cells[index])] for index in met[firsts].tolist()], np.int32)
        numbers[new] = found[which].repeat(np.diff(starts, append=len(new)))
        self._hashes[slots[met]], self._numbers[slots[met]] = hashes[met], numbers[met]
        return numbers


class ScoreReader:
    """Numbers samples and eyes alike across files.

    `eye_of` labels all samples anew, by their names. Without it, only the samples of files that name no eyes are
    labelled, as images are.
    """

    def __init__(self, eye_of: Callable[[str], str] | None = None) -> None:
        self.samples, self.eyes = Numbering(as_key), Numbering(identity)
        self._eye_of = eye_of
        self._labelled: dict[str, str] = {}  # the eye of each name that was labelled here

    def open(self, path: Path, *, genuine: bool | None = None) -> "ScoreSource":
        """`genuine` says which kind a file holds whose lines only end in a score, as pyeer's do."""
        name = source_name(path)
        if path.is_dir():
            raise IrisError(f"{path}: a folder, not scores; run iris-match first")
        file = opened(path)
        if file.peek(16).startswith((MAGIC, b"iristools.json")):
            archive = Archive(path if path.is_file() else file, name, "scores")
            _refuse_selected(name, archive.header.details.get("selected"), archive)
            shards = [archive.header] if archive.header.shard else None
            return ScoreSource(
                name, shards, False, self._checked(self._from_archive(archive), name), (), "mated" in archive
            )
        tables, similarity = text_tables(file, name, genuine)
        first = next(tables)
        shards = [] if "shard" in first else None
        noted = chain([_note_shards(first, shards)], (_note_shards(table, shards) for table in tables))
        attacks: list[np.ndarray] = []
        batches = (self._pairs(_without_attacks(table, attacks), name) for table in noted)
        return ScoreSource(name, shards, similarity, self._checked(batches, name), attacks, "mated" in first)

    def _pairs(self, table: pl.DataFrame, name: str) -> Pairs:
        if "selected" in table:
            _refuse_selected(name, table["selected"].drop_nulls().first(), table.columns)
        if "mated" in table:
            table = table.with_columns(pl.col("reference", "reference_eye").fill_null(NO_REFERENCE))
        labelled = "probe_eye" in table and "reference_eye" in table
        if "label" not in table and not labelled:  # as USIT's are, with each file against itself
            table = table.filter(pl.col("probe") != pl.col("reference"))
        distance = table["distance"].to_numpy()
        distance = np.where(np.isinf(distance), np.nan, distance)
        samples = None
        if all(side in table and not table[side].has_nulls() for side in SIDES):
            samples = self.samples.numbers(table["probe"]), self.samples.numbers(table["reference"])
        if self._eye_of and "mated" in table:
            raise _mates_unknown(name)
        if self._eye_of and not samples:
            raise IrisError(f"{name}: it does not name its samples, so --labels and --pattern cannot apply")
        if not (samples or labelled or "label" in table):
            raise IrisError(f"{name}: some rows name no probe or no reference; remove them")
        if "label" in table:
            return Pairs(distance, (table["label"] == "1").to_numpy())
        if not labelled or self._eye_of:
            labels = {name: self._label(unguard(name)) for side in SIDES for name in table[side].unique()}
            eyes = [self.eyes.numbers(table[side].replace(labels)) for side in SIDES]
        else:
            eyes = [self.eyes.numbers(table[f"{side}_eye"].fill_null("")) for side in SIDES]
        flags = [(table[flag] == "1").fill_null(False).to_numpy() if flag in table else None for flag in FLAGS]
        return Pairs(distance, eyes[0] == eyes[1], samples, (eyes[0], eyes[1]), *flags)

    def _from_archive(self, archive: Archive) -> Iterator[Pairs]:
        def numbered(numbering: Numbering, column: str, rename: Callable[[str], str] = str) -> list[np.ndarray]:
            sides = (archive[f"{side}_{column}"].tolist() for side in SIDES)
            return [np.array([numbering[rename(name)] for name in names], np.int32) for names in sides]

        if self._eye_of and "mated" in archive:
            raise _mates_unknown(archive.name)
        samples = numbered(self.samples, "names")
        eyes = numbered(self.eyes, "names", self._label) if self._eye_of else numbered(self.eyes, "eyes")
        if "mated" in archive:  # whose reference −1 is nobody
            samples[1], eyes[1] = (
                np.append(n, names[NO_REFERENCE]) for n, names in ((samples[1], self.samples), (eyes[1], self.eyes))
            )
        columns = [archive.parts(column, BATCH) for column in (*SIDES, "distance")]
        flags = [archive.parts(flag, BATCH) if flag in archive else repeat(None) for flag in FLAGS]
        for probe, reference, distance in zip(*columns, strict=True):
            ours, theirs, exact = eyes[0][probe], eyes[1][reference], distance.astype(float).round(DECIMALS)
            yield Pairs(
                exact, ours == theirs, (samples[0][probe], samples[1][reference]), (ours, theirs), *map(next, flags)
            )

    def _label(self, name: str) -> str:
        if name == NO_REFERENCE:
            return name
        if name not in self._labelled:
            self._labelled[name] = self._eye_of(name) if self._eye_of else read_path(name).label
        return self._labelled[name]

    def _checked(self, batches: Iterator[Pairs], name: str) -> Iterator[Pairs]:
        """Only all the names together show whether their layout is ambiguous, and what would settle it."""
        yield from batches
        guessed = [] if self._eye_of else automatic_labels(list(self._labelled))[0]
        try:
            check_labels([*self.eyes, *(row["eye"] for row in guessed if not row["eye"])], self.samples)
            check_tracks(self._labelled)
        except IrisError as error:
            raise IrisError(f"{name}: {error}") from None


@dataclass(frozen=True)
class ScoreSource:
    name: str
    shards: list[Header] | None  # those met so far, since a CSV file may be several put together
    similarity: bool  # whether higher is more alike, by the custom of this kind of file
    batches: Iterator[Pairs]
    attacks: Sequence[np.ndarray] = ()  # the scores of the presentation attacks met so far, which are no pairs
    shortlists: bool = False  # whether it lists only each probe's closest references


def _note_shards(table: pl.DataFrame, shards: list[Header] | None) -> pl.DataFrame:
    if shards is not None:
        for cell in table["shard"].rle().struct.field("value"):
            match = re.fullmatch(r"(\d+) of (\d+)", cell or "")
            header = Header("scores", shard=(int(match[1]), int(match[2])) if match else None)
            shards += [header] * (header not in shards[-1:])
    return table


def _refuse_selected(name: str, option: object, columns: Container[str]) -> None:
    if option and "mated" not in columns:
        remedy = "match without it" + ", or for FPIR and FNIR with labelled probes and no --threshold" * (
            option == "top"
        )
        raise IrisError(f"{name}: --{option} chose these pairs, so they give no EER; {remedy}")


def _without_attacks(table: pl.DataFrame, attacks: list[np.ndarray]) -> pl.DataFrame:
    if "attack" not in table:
        return table
    attacks.append(table.filter("attack")["distance"].to_numpy())
    return table.filter(~pl.col("attack"))


def _mates_unknown(name: object) -> IrisError:
    return IrisError(f"{name}: under other labels, nothing tells which probes have a mate; label them, and match again")
