"""What the matcher compares: samples, sequences, eyes or people, and which pairs of them are left out."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from iristools.errors import IrisError
from iristools.identity import identity
from iristools.matching.collection import Collection


@dataclass(frozen=True)
class Units:
    """The probes or the references of a search. Each unit is one template, or all of a sequence, eye or subject."""

    table: pl.DataFrame  # the `name` of each, and the label that makes a pair genuine, as `eye`
    members: np.ndarray  # the indices of the templates, unit after unit
    starts: np.ndarray  # where each unit's members begin, and then the end
    sequences: np.ndarray  # for each template of the collection, a number for its sequence
    sources: pl.DataFrame  # for each such `number`, every `source` that it draws on
    absent: frozenset[str]  # the names of samples that form no pairs
    failed_frames: int  # that were left out of their sequences

    def __len__(self) -> int:
        return len(self.table)

    @property
    def sizes(self) -> np.ndarray:
        """How many templates each unit has."""
        return np.diff(self.starts)

    def spans(self, first: int, size: int) -> list[range]:
        """The units from `first` on, in runs of about `size` templates."""
        cuts = np.searchsorted(self.starts, np.arange(self.starts[first], self.starts[-1], size))
        return [range(*span) for span in pairwise(np.unique(np.append(cuts, len(self))).tolist())]

    def templates(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The templates of some units, and where each unit's begin among them."""
        if len(self.members) == len(self):
            return self.members[units], np.arange(len(units))
        sizes = self.starts[units + 1] - self.starts[units]
        firsts = np.cumsum(sizes) - sizes
        return self.members[np.repeat(self.starts[units] - firsts, sizes) + np.arange(sizes.sum())], firsts


def units_of(templates: Collection, by: str | None = None, *, label: str = "eye", same_capture: bool = False) -> Units:
    """Group templates `by` "sequence", "eye" or "subject". A sample without that label stands for itself.

    `label` is the column that makes a pair genuine. With `same_capture`, only a common sequence ties two samples.
    """
    columns = ("path", "eye", "sequence", "recording", "capture", "status", "frames", label)
    samples = pl.DataFrame({name: templates.column(name) for name in columns}).with_row_index()
    samples = samples.with_columns(number=pl.col("index").min().over("sequence"))
    ok, sequence = pl.col("status") == "ok", pl.col("sequence")
    taking_part = samples.filter(pl.col("status") != "excluded")
    # A failed frame is left out of its sequence, and a sequence with no usable frame is one failed sample.
    kept = taking_part.filter(ok | (~ok.any().over("number") & pl.col("number").is_first_distinct()))
    kept = _named(kept, by).sort("group", "number", maintain_order=True)
    firsts = np.flatnonzero(kept["group"].is_first_distinct()) if by else np.arange(len(kept))
    # Two stills may have one path in two collections and be unrelated, so only their captures tie them.
    filmed = kept.filter((sequence != pl.col("path")) | (pl.col("frames") != ""))
    captured = kept.clear() if same_capture else kept
    sources = [
        filmed.select("number", source=pl.concat_str("sequence", "recording", separator="\n")),
        captured.select("number", source=pl.col("capture").str.split(" ")).explode("source"),
    ]
    return Units(
        kept[firsts].select("name", eye=label),
        kept["index"].to_numpy().astype(np.int64),
        np.append(firsts, len(kept)),
        samples["number"].to_numpy().astype(np.int64),
        pl.concat(sources).filter(pl.col("source") != "").unique(),
        frozenset(_named(samples.join(kept, on="index", how="anti"), by)["name"]),
        len(taking_part) - len(kept),
    )


def _named(samples: pl.DataFrame, by: str | None) -> pl.DataFrame:
    """The samples with the `name` of their unit, and a number for their `group`, in order of appearance."""
    if by in (None, "sequence"):
        if by and len(mixed := samples.filter(pl.col("eye").n_unique().over("number") > 1)):
            raise IrisError(f"{mixed['sequence'][0]}: its frames have different eyes; correct the labels")
        return samples.with_columns(name=by or "path", group="number")
    spelling = pl.col(by).replace({label: identity(label) for label in samples[by].unique()})
    labelled = pl.col(by) != ""
    return samples.with_columns(
        name=pl.when(labelled).then(by).otherwise("sequence"),
        group=pl.when(labelled).then(pl.col("index").min().over(spelling)).otherwise("number"),
    )


class SharedSources:
    """Which probes and references share a capture or a sequence."""

    def __init__(self, probes: Units, references: Units) -> None:
        shared = probes.sources.join(references.sources, on="source").select("number", "number_right")
        self.ours, self.theirs = shared.unique().sort("number").to_numpy().T.astype(np.int64)
        self.probes, self.references = probes.sequences, references.sequences

    def between(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        """A boolean for each of these probe templates against each of these reference templates."""
        ours, theirs = self.probes[probes], self.references[references]
        related = np.zeros((len(probes), len(references)), bool)
        spans = zip(np.searchsorted(self.ours, ours), np.searchsorted(self.ours, ours, "right"), strict=True)
        for row, (start, end) in zip(related, spans, strict=True):
            for number in self.theirs[start:end]:
                row |= theirs == number
        return related
