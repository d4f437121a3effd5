"""What the matcher compares: samples or sequences, and which pairs of them are left out."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from iristools.errors import IrisError
from iristools.files.tables import as_key, read_table
from iristools.files.templates import Templates
from iristools.steps.run import log


@dataclass(frozen=True)
class Units:
    """The probes or the references of a run. Each unit is one template, or those of a sequence."""

    table: pl.DataFrame  # the `name` and the `eye` of each
    members: np.ndarray  # the indices of the templates, unit after unit
    starts: np.ndarray  # where each unit's members begin, and then the end
    sequences: np.ndarray  # a number for each unit's sequence
    sources: pl.DataFrame  # for each such `number`, every `source` that it draws on
    absent: frozenset[str]  # the names of samples that form no pairs

    def __len__(self) -> int:
        return len(self.table)

    def spans(self, first: int, size: int) -> list[range]:
        """The units from `first` on, in runs of about `size` templates."""
        cuts = np.searchsorted(self.starts, np.arange(self.starts[first], self.starts[-1], size))
        return [range(*span) for span in pairwise(np.unique(np.append(cuts, len(self))).tolist())]

    def frames(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The templates of some units, and where each unit's begin among them."""
        if len(self.members) == len(self):
            return self.members[units], np.arange(len(units))
        sizes = self.starts[units + 1] - self.starts[units]
        firsts = np.cumsum(sizes) - sizes
        return self.members[np.repeat(self.starts[units] - firsts, sizes) + np.arange(sizes.sum())], firsts


def units_of(templates: Templates, *, by_sequence: bool) -> Units:
    columns = ("path", "eye", "sequence", "recording", "capture", "status", "frames")
    samples = pl.DataFrame({name: templates.column(name) for name in columns}).with_row_index()
    ok, sequence = pl.col("status") == "ok", pl.col("sequence")
    taking_part = samples.filter(pl.col("status") != "excluded")
    # A failed frame is left out of its sequence, and a sequence with no usable frame is one failed sample.
    kept = taking_part.filter(ok | (~ok.any().over(sequence) & sequence.is_first_distinct()))
    if dropped := len(taking_part) - len(kept):
        log.info("left %d failed frames out of their sequences", dropped)
    kept = kept.with_columns(number=pl.col("index").min().over(sequence)).sort("number", maintain_order=True)
    firsts = np.arange(len(kept))
    if by_sequence:
        firsts = np.flatnonzero(kept["number"].is_first_distinct())
        mixed = kept.filter(pl.col("eye").n_unique().over(sequence) > 1)
        if len(mixed):
            raise IrisError(f"{mixed['sequence'][0]}: its frames have different eyes; correct the labels")
    # Two stills may have one path in two collections and be unrelated, so only their captures tie them.
    named = kept.filter((sequence != pl.col("path")) | (pl.col("frames") != ""))
    sources = [
        named.select("number", source=pl.concat_str("sequence", "recording", separator="\n")),
        kept.select("number", source=pl.col("capture").str.split(" ")).explode("source"),
    ]
    return Units(
        kept[firsts].select(name="sequence" if by_sequence else "path", eye="eye"),
        kept["index"].to_numpy().astype(np.int64),
        np.append(firsts, len(kept)),
        kept["number"].to_numpy().astype(np.int64)[firsts],
        pl.concat(sources).filter(pl.col("source") != "").unique(),
        frozenset(samples.join(kept, on="index", how="anti")["sequence" if by_sequence else "path"]),
    )


class Kinship:
    """Which probes and references share a capture or a sequence."""

    def __init__(self, probes: Units, references: Units) -> None:
        shared = probes.sources.join(references.sources, on="source").select("number", "number_right")
        self.ours, self.theirs = shared.unique().sort("number").to_numpy().T.astype(np.int64)
        self.probes, self.references = probes.sequences, references.sequences

    def between(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        """A boolean for each of these probes against each of these references."""
        ours, theirs = self.probes[probes], self.references[references]
        related = np.zeros((len(probes), len(references)), bool)
        spans = zip(np.searchsorted(self.ours, ours), np.searchsorted(self.ours, ours, "right"), strict=True)
        for row, (start, end) in zip(related, spans, strict=True):
            for number in self.theirs[start:end]:
                row |= theirs == number
        return related


def listed_pairs(path: Path, probes: Units, references: Units) -> np.ndarray:
    """The pairs in a CSV file, as (n, 2) indices. Those with an excluded sample are passed over."""
    places = [
        dict.fromkeys(map(as_key, side.absent), -1) | {as_key(n): i for i, n in enumerate(side.table["name"])}
        for side in (probes, references)
    ]
    found = []
    for row in read_table(path, ("probe", "reference")):
        for side, known in zip(("probe", "reference"), places, strict=True):
            if (index := known.get(as_key(row[side]))) is None:
                raise IrisError(f"{path}: {row[side]!r} is not among the {side}s")
            found.append(index)
    pairs = np.array(found, np.int64).reshape(-1, 2)
    return pairs[pairs.min(axis=1, initial=0) >= 0]
