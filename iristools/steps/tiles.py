"""The comparisons of one run of the matcher, cut into tiles that workers can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from iristools.encoding.code import Band
from iristools.errors import IrisError
from iristools.files.scores import DECIMALS, Scores, joined
from iristools.files.templates import Templates
from iristools.matching import MAX_ROTATION
from iristools.matching.codes import CodeComparator
from iristools.matching.comparison import Comparator, combine
from iristools.matching.keypoints import KeypointComparator
from iristools.steps.pairing import Kinship, units_of

TILE_PAIRS = 1 << 18  # of frames
TILE_REFERENCES = 1 << 14
SEARCH_FROM = 50_000  # references, below which a first pass saves little
SEARCH_TILE = (64, 1 << 17)  # probes and references


@dataclass(frozen=True)
class Matching:
    """The options of iris-match that affect its result."""

    max_rotation: float = MAX_ROTATION
    raw: bool = False
    by: str | None = None
    combine: str = "min"
    top: int | None = None
    exhaustive: bool = False
    threshold: float | None = None
    fmr: float | None = None


class Result(NamedTuple):
    probes: range
    scores: Scores
    left_out: int  # pairs that share a capture or a sequence


class Tiling:
    """One collection against itself, or the second collection's probes against the first's references."""

    def __init__(self, collections: Sequence[Templates], how: Matching, device: str) -> None:
        self.collections, self.how, self.device = collections, how, device
        self.probes = self.references = units_of(collections[0], by_sequence=how.by is not None)
        if len(collections) == 2 or how.by == "reference-sequence":
            self.probes = units_of(collections[-1], by_sequence=how.by == "sequence")
        if not (len(self.probes) and len(self.references)):
            raise IrisError("there are no templates to compare")
        self.unordered = self.probes is self.references and not how.top
        self.kinship = Kinship(self.probes, self.references)
        self.comparator = self._comparator()
        self.binary = isinstance(self.comparator, CodeComparator)
        quick = how.top and not (how.exhaustive or how.by) and self.binary and device == "cpu"
        self.searching = quick and len(self.references) >= SEARCH_FROM

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"comparator": None}  # its arrays are mapped again where the worker runs

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.comparator = self._comparator()

    def probe_spans(self, shards: int) -> list[range]:
        """The probes in runs short enough for a tile, and for every shard to get several."""
        pairs = TILE_PAIRS * (4 if self.how.top else 1) if self.binary else 1024
        height = pairs // min(len(self.references.members), TILE_REFERENCES)
        if self.searching:
            height = SEARCH_TILE[0]
        if shards > 1:
            height = min(height, len(self.probes.members) // (8 * shards))
        return self.probes.spans(0, max(height, 1))

    def tiles(self, probes: range) -> list[tuple[range, range]]:
        first = probes.start + 1 if self.unordered else 0
        width = SEARCH_TILE[1] if self.searching else TILE_REFERENCES
        return [(probes, references) for references in self.references.spans(first, width)]

    def compare_tile(self, tile: tuple[range, range]) -> Result:
        probes, references = (np.arange(span.start, span.stop) for span in tile)
        if not self.searching:
            return Result(tile[0], *self._compared(probes, references))
        assert isinstance(self.comparator, CodeComparator) and self.how.top
        members = self.probes.members[probes], self.references.members[references]
        shortlists = zip(probes[:, None], self.comparator.shortlist(*members, self.how.top), strict=True)
        parts = [self._compared(probe, references[places]) for probe, places in shortlists if len(places)]
        return Result(tile[0], joined([scores for scores, _ in parts]), sum(left_out for _, left_out in parts))

    def compare_listed(self, pairs: np.ndarray) -> Result:
        """Compare (n, 2) pairs, keeping their order."""
        parts, places, left_out = [], [], 0
        for probe in np.unique(pairs[:, 0])[:, None]:
            rows = np.flatnonzero(pairs[:, 0] == probe)
            related = self.kinship.between(probe, pairs[rows, 1])
            scores, kept = self._scores(probe, pairs[rows, 1], ~related)
            parts.append(scores)
            places.append(rows[kept[0]])
            left_out += int(related.sum())
        return Result(range(0), joined(parts).at(np.argsort(np.concatenate(places))), left_out)

    def _compared(self, probes: np.ndarray, references: np.ndarray) -> tuple[Scores, int]:
        wanted = np.ones((len(probes), len(references)), bool)
        if self.probes is self.references:
            wanted = probes[:, None] < references if self.unordered else probes[:, None] != references
        related = self.kinship.between(probes, references) & wanted
        return self._scores(probes, references, wanted ^ related)[0], int(np.count_nonzero(related))

    def _scores(self, probes: np.ndarray, references: np.ndarray, wanted: np.ndarray) -> tuple[Scores, np.ndarray]:
        """The scores of the wanted pairs that --top and --threshold keep, and which pairs those are."""
        (ours, rows), (theirs, columns) = self.probes.frames(probes), self.references.frames(references)
        comparison = self.comparator.compare(ours, theirs)
        if self.how.by:
            comparison = combine(comparison, rows, columns, self.how.combine)
        distance = comparison.distance.round(DECIMALS, out=comparison.distance)
        if self.how.threshold is not None:
            wanted = wanted & (distance <= self.how.threshold)
        if self.how.top:
            distance = np.where(wanted, distance, np.nan)
            last = min(self.how.top, len(references)) - 1
            wanted = np.isfinite(distance) & ~(distance > np.partition(distance, last, axis=1)[:, [last]])
        ours, theirs = np.broadcast_arrays(probes[:, None], references)
        return Scores(ours[wanted], theirs[wanted], comparison.at(wanted)), wanted

    def _comparator(self) -> Comparator:
        encoder = self.collections[0].encoder
        arrays = [collection.arrays() for collection in self.collections]
        if encoder["method"] == "sift":
            return KeypointComparator(arrays[-1], arrays[0])
        bands, how = [Band(**band) for band in encoder["bands"]], self.how
        return CodeComparator(
            bands, arrays[-1], arrays[0], max_rotation=how.max_rotation, raw=how.raw, device=self.device
        )
