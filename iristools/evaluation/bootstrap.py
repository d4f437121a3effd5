"""The uncertainty of an EER. Pairs that share an eye are not independent, so it is eyes that are resampled."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

REPLICATES = 500
KEPT = 1 << 21  # pairs of each kind; beyond that, an even share of them
EXACT = 4096  # the pairs nearest to the other kind all count; further out, ever fewer stand for the rest


class Reservoir:
    """Every pair of one kind with its two eyes, or a pseudo-random share of them when they are many."""

    def __init__(self) -> None:
        self.seen = 0
        self.limit = 1 << 32  # a pair is kept if its lot is below this
        self.parts: list[tuple[np.ndarray, ...]] = []

    def add(self, distance: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        # Multiples of the golden ratio spread evenly, and do not depend on how the pairs come in batches.
        lots = (np.arange(len(distance), dtype=np.uint32) + np.uint32(self.seen % (1 << 32))) * np.uint32(2654435769)
        self.seen += len(distance)
        self.parts.append(self._kept((lots, distance, first, second)))
        while sum(len(part[0]) for part in self.parts) > KEPT:
            self.limit //= 2
            self.parts = [self._kept(part) for part in self.parts]

    def _kept(self, part: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        chosen = np.flatnonzero(part[0] < self.limit)
        return tuple(array[chosen] for array in part)


class _Thinned(NamedTuple):
    distance: np.ndarray  # ascending
    weight: np.ndarray
    first: np.ndarray
    second: np.ndarray


def resampled_eers(genuine: Reservoir, impostor: Reservoir, places: np.ndarray) -> np.ndarray:
    """The EER of each replicate; NaN where one has no pair of a kind.

    `places` gives each eye's place among all, in an order that two evaluations share. Their replicates then
    draw the same eyes, and can be subtracted.
    """
    near, far = _thinned(genuine, from_top=True), _thinned(impostor, from_top=False)
    thresholds = np.union1d(near.distance, far.distance)
    thresholds = thresholds[np.isfinite(thresholds)]
    near_ends, far_ends = (np.searchsorted(kind.distance, thresholds, "right") for kind in (near, far))
    rng, rates = np.random.default_rng(0), np.full(REPLICATES, np.nan)
    for replicate in range(REPLICATES if len(thresholds) else 0):
        draws = np.bincount(rng.integers(len(places), size=len(places)), minlength=len(places))[places]
        accepted = np.append(0, np.cumsum(near.weight * draws[near.first]))
        admitted = np.append(0, np.cumsum(far.weight * draws[far.first] * draws[far.second]))
        if accepted[-1] and admitted[-1]:
            rates[replicate] = _crossing(accepted / accepted[-1], near_ends, admitted / admitted[-1], far_ends)
    return rates


def interval(replicates: np.ndarray) -> tuple[float, float] | None:
    """The central 95%."""
    if np.isnan(replicates).mean() > 0.5:
        return None
    low, high = np.nanquantile(replicates, (0.025, 0.975))
    return float(low), float(high)


def _crossing(accepted: np.ndarray, near_ends: np.ndarray, admitted: np.ndarray, far_ends: np.ndarray) -> float:
    """The EER, from cumulative shares of both kinds and where each threshold falls in them."""

    def gap(at: int) -> float:
        return float(admitted[far_ends[at]] + accepted[near_ends[at]] - 1)

    after = bisect_left(range(len(near_ends) - 1), 0.0, key=gap)
    at = min(max(after - 1, 0), after, key=lambda at: abs(gap(at)))
    return float(admitted[far_ends[at]] + 1 - accepted[near_ends[at]]) / 2


def _thinned(reservoir: Reservoir, *, from_top: bool) -> _Thinned:
    _, distance, first, second = map(np.concatenate, zip(*reservoir.parts, strict=True))
    order = np.argsort(distance)[:: -1 if from_top else 1]
    spans = [np.arange(min(EXACT, len(order)))]
    for doubling in range(1, (len(order) // EXACT).bit_length() + 1):
        spans.append(np.arange(EXACT << doubling - 1, min(EXACT << doubling, len(order)), 1 << doubling))
    ranks = np.concatenate(spans)
    chosen, weight = order[ranks], np.diff(ranks, append=len(order))
    columns = distance[chosen], weight, first[chosen], second[chosen]
    return _Thinned(*(column[:: -1 if from_top else 1] for column in columns))
