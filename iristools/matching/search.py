"""Collections against each other, cut into tiles that workers can take."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from iristools.errors import IrisError, OptionError
from iristools.identity import identity
from iristools.matching.codes import CodeComparator, threshold_at
from iristools.matching.collection import Collection
from iristools.matching.comparison import DECIMALS, NOBODY, Comparator, Scores, combine, joined, uncompared
from iristools.matching.narrowing import FEW_PROBES, narrowed
from iristools.matching.pairing import SharedSources, units_of
from iristools.matching.template import comparator_for
from iristools.registry import MAX_ROTATION, Settings

TILE_PAIRS = 1 << 18  # of templates: a twentieth of a second's work, and a few megabytes of scores
SLOW_TILE_PAIRS = 1 << 10  # for a comparator that takes pairs one by one
TILE_REFERENCES = 1 << 14
SHORTLIST_FROM = 50_000  # references, below which a first pass saves little
SHORTLIST_TILE = (64, 1 << 17)  # probes and references


@dataclass(frozen=True)
class MatchOptions:
    """The options of iris-match that affect its result."""

    by: str | None = None  # sequence, eye or subject; after "reference-", on that side only
    combine: str = "min"
    top: int | None = None
    exhaustive: bool = False
    threshold: float | None = None
    fmr: float | None = None
    fpir: float | None = None
    same_capture: bool = False
    settings: Settings = field(default_factory=dict)  # of the comparator


class TileResult(NamedTuple):
    probes: range
    scores: Scores
    left_out: int  # pairs that share a capture or a sequence


class Search:
    """One collection against itself, or the second collection's probes against the first's references.

    `counter` stands in for the CPU's kernel, as `CodeComparator` says. With `name_all`, `references` holds
    every one, and not just those that a search for a few probes may find.
    """

    def __init__(
        self,
        collections: Sequence[Collection],
        options: MatchOptions,
        counter: Callable[..., Any] | None = None,
        *,
        name_all: bool = False,
    ) -> None:
        self.collections, self.options, self.counter = collections, options, counter
        if (options.fmr or options.fpir) and not collections[0].encoder.get("calibrated"):
            raise IrisError("--fmr and --fpir need calibrated templates, as --method learned makes; use --threshold")
        self.comparator = self._comparator()
        usable = int(np.count_nonzero(collections[0].column("status") == "ok"))
        quick = options.top and not (options.exhaustive or options.by or counter) and usable >= SHORTLIST_FROM
        self.shortlisting = bool(quick) and isinstance(self.comparator, CodeComparator)
        if self.shortlisting and len(collections[-1]) <= FEW_PROBES and not name_all:
            assert isinstance(self.comparator, CodeComparator) and options.top
            collections = [narrowed(collections[0], collections[-1], self.comparator, options.top), collections[-1]]
            self.collections, self.shortlisting = collections, False
            self.comparator = self._comparator()
        level = options.by and options.by.removeprefix("reference-")
        grouped = partial(units_of, label="subject" if level == "subject" else "eye", same_capture=options.same_capture)
        self.probes = self.references = grouped(collections[0], level)
        if len(collections) == 2 or level != options.by:
            probe_level = level if level == options.by else None
            self.probes = grouped(collections[-1], probe_level)
        if not (len(self.probes) and len(self.references)):
            raise IrisError("there are no templates to compare")
        self.unordered = self.probes is self.references and not options.top
        self.shared_sources = SharedSources(self.probes, self.references)
        self.enrolled = len(self.references) if options.by else max(usable, 1)  # that may raise a false alarm

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"comparator": None}  # its arrays are mapped again where the worker runs

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.comparator = self._comparator()

    def probe_spans(self, shards: int = 1) -> list[range]:
        """The probes in runs short enough for a tile, and for every shard to get several."""
        pairs = TILE_PAIRS * (4 if self.options.top else 1) if self.comparator.vectorised else SLOW_TILE_PAIRS
        height = pairs // min(len(self.references.members), TILE_REFERENCES)
        if self.shortlisting:
            height = SHORTLIST_TILE[0]
        if shards > 1:
            height = min(height, len(self.probes.members) // (8 * shards))
        return self.probes.spans(0, max(height, 1))

    def tiles(self, probes: range) -> list[tuple[range, range]]:
        first = probes.start + 1 if self.unordered else 0
        width = SHORTLIST_TILE[1] if self.shortlisting else TILE_REFERENCES
        return [(probes, references) for references in self.references.spans(first, width)]

    def compare_tile(self, tile: tuple[range, range]) -> TileResult:
        probes, references = (np.arange(span.start, span.stop) for span in tile)
        groups = [(probes, references)]
        if self.shortlisting:
            assert isinstance(self.comparator, CodeComparator) and self.options.top
            members = self.probes.members[probes], self.references.members[references]
            shortlists = zip(probes[:, None], self.comparator.shortlist(*members, self.options.top), strict=True)
            groups = [(probe, references[places]) for probe, places in shortlists if len(places)]
        parts = [self._scores(ours, theirs, self._wanted(ours, theirs)) for ours, theirs in groups]
        return TileResult(tile[0], joined([part[0] for part in parts]), sum(part[2] for part in parts))

    def compare_listed(self, pairs: np.ndarray) -> TileResult:
        """Compare (n, 2) pairs of units, keeping their order."""
        parts, places, left_out = [], [], 0
        for probe in np.unique(pairs[:, 0])[:, None]:
            rows = np.flatnonzero(pairs[:, 0] == probe)
            scores, kept, related = self._scores(probe, pairs[rows, 1], np.ones((1, len(rows)), bool))
            parts.append(scores)
            places.append(rows[kept[0]])
            left_out += related
        return TileResult(range(0), joined(parts).at(np.argsort(np.concatenate(places))), left_out)

    def ranked(self, results: Iterable[TileResult]) -> Iterator[TileResult]:
        """With `top`, each probe's closest references over all its tiles, closest first."""
        for probes, group in groupby(results, lambda result: result.probes):
            tiles = list(group)
            scores = joined([tile.scores for tile in tiles])
            if self.options.threshold is None:
                lost = np.setdiff1d(probes, scores.probe)
                scores = joined([scores, Scores(lost, np.full(len(lost), NOBODY), uncompared(len(lost)))])
            scores = scores.at(np.lexsort((scores.comparison.distance, scores.probe)))
            rank = np.arange(len(scores.probe)) - np.searchsorted(scores.probe, scores.probe)
            yield TileResult(probes, scores.at(rank < (self.options.top or 0)), sum(tile.left_out for tile in tiles))

    def matches(self, scores: Scores) -> np.ndarray:
        """The decision on each pair, at `fmr` for the pair or `fpir` for a probe's whole search.

        The rate is shared out among the references, and among the comparisons whose closest stands for a pair. That
        errs on the safe side where comparisons are correlated, as does the plain threshold for their mean.
        """
        rate = self.options.fmr or (self.options.fpir or 0) / self.enrolled
        turning = cast(float, self.options.settings.get("max_rotation", MAX_ROTATION))
        if not self.options.by or self.options.combine == "mean":
            return scores.comparison.distance <= threshold_at(rate, turning)
        comparisons = self.probes.sizes[scores.probe] * self.references.sizes[scores.reference]
        counts, which = np.unique(comparisons, return_inverse=True)
        return scores.comparison.distance <= np.array([threshold_at(rate / count, turning) for count in counts])[which]

    def mated(self) -> np.ndarray | None:
        """For each probe, whether a reference that it may be compared with has its label. None without labels."""
        if (self.probes.table["eye"] == "").any():
            return None
        labels = [identity(label) for label in self.probes.table["eye"]]
        # Of a million references, only those that start as some probe does are looked at one by one.
        start = pl.col("eye").str.normalize("NFC").str.replace("/[^/]*$", "")
        near = self.references.table.with_row_index().filter(
            start.is_in(self.probes.table.select(start)["eye"].to_list())
        )
        mates = defaultdict(list)
        for index, label in near.select("index", "eye").rows():
            mates[identity(label)].append(index)
        mated = np.zeros(len(labels), bool)
        for probe, label in enumerate(labels):
            others = np.array(
                [mate for mate in mates[label] if self.probes is not self.references or mate != probe], int
            )
            templates = self.probes.templates(np.array([probe]))[0], self.references.templates(others)[0]
            mated[probe] = not self.shared_sources.between(*templates).all()
        return mated

    def _wanted(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        if self.probes is not self.references:
            return np.ones((len(probes), len(references)), bool)
        return probes[:, None] < references if self.unordered else probes[:, None] != references

    def _scores(self, probes: np.ndarray, references: np.ndarray, wanted: np.ndarray) -> tuple[Scores, np.ndarray, int]:
        """The scores of the wanted pairs that the options keep, which pairs those are, and how many were related."""
        (ours, rows), (theirs, columns) = self.probes.templates(probes), self.references.templates(references)
        comparison, related = self.comparator.compare(ours, theirs), self.shared_sources.between(ours, theirs)
        if self.options.by:
            comparison.distance[related] = np.nan
            comparison = combine(comparison, rows, columns, self.options.combine)
            related = np.logical_and.reduceat(np.logical_and.reduceat(related, rows, axis=0), columns, axis=1)
        related &= wanted
        wanted = wanted ^ related
        distance = comparison.distance.round(DECIMALS, out=comparison.distance)
        if self.options.threshold is not None:
            wanted &= distance <= self.options.threshold
        if self.options.top:
            distance = np.where(wanted, distance, np.nan)
            last = min(self.options.top, len(references)) - 1
            wanted = np.isfinite(distance) & ~(distance > np.partition(distance, last, axis=1)[:, [last]])
        ours, theirs = np.broadcast_arrays(probes[:, None], references)
        return Scores(ours[wanted], theirs[wanted], comparison.at(wanted)), wanted, int(np.count_nonzero(related))

    def _comparator(self) -> Comparator:
        arrays = [collection.arrays() for collection in self.collections]
        comparator = comparator_for(self.collections[0].encoder, arrays[-1], arrays[0], **self.options.settings)
        if self.counter:
            if not isinstance(comparator, CodeComparator):
                raise OptionError("--device does not apply to these templates")
            comparator.counter = self.counter
        return comparator
