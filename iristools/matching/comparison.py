"""What comparing gives, and the ways in which many comparisons are reduced to few."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

DECIMALS = 6  # of a distance, wherever it is given out
NOBODY = -1  # the reference in the one row that `--top` gives a probe that could not be compared


class Comparison(NamedTuple):
    """Arrays of one shape, a pair to each element."""

    distance: np.ndarray  # lower is more alike; NaN where the pair could not be compared
    rotation: np.ndarray  # degrees by which the probe is turned against the reference, clockwise on screen
    bits: np.ndarray  # how many were compared

    def at(self, index: Any) -> "Comparison":
        return Comparison(*(array[index] for array in self))


class Comparator(Protocol):
    vectorised: bool  # whether it is quick on large tiles, and lets other threads run meanwhile

    def compare(self, probes: np.ndarray, references: np.ndarray) -> Comparison:
        """Each of these probes against each of these references, both given by index."""


class Scores(NamedTuple):
    """Pairs, as indices into the probes and the references, and how each compared."""

    probe: np.ndarray
    reference: np.ndarray
    comparison: Comparison

    def at(self, index: np.ndarray) -> "Scores":
        return Scores(self.probe[index], self.reference[index], self.comparison.at(index))


def joined(parts: Sequence[Scores]) -> Scores:
    nothing = Scores(np.empty(0, int), np.empty(0, int), uncompared(0))
    probes, references, comparisons = zip(nothing, *parts, strict=True)
    columns = map(np.concatenate, zip(*comparisons, strict=True))
    return Scores(np.concatenate(probes), np.concatenate(references), Comparison(*columns))


def uncompared(*shape: int) -> Comparison:
    """Pairs that all failed."""
    return Comparison(np.full(shape, np.nan), np.zeros(shape, np.float32), np.zeros(shape, np.int32))


def combine(frames: Comparison, rows: np.ndarray, columns: np.ndarray, how: str) -> Comparison:
    """Score fusion: the `min` or `mean` distance in each block of frames against frames.

    The blocks start at `rows` and `columns`. Pairs that failed are left out. The rotation and the bits are
    those of the block's closest pair.
    """

    def reduce(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(operation.reduceat(values, rows, axis=0), columns, axis=1)

    distance, (height, width) = frames.distance, frames.distance.shape
    lowest = reduce(np.fmin, distance)
    spread = lowest.repeat(np.diff(rows, append=height), 0).repeat(np.diff(columns, append=width), 1)
    places = np.where(distance > spread, distance.size, np.arange(distance.size).reshape(height, width))
    places[np.isnan(distance) & ~np.isnan(spread)] = distance.size
    closest = frames.at(np.divmod(reduce(np.minimum, places), width))
    if how == "min":
        return closest
    with np.errstate(invalid="ignore"):
        mean = reduce(np.add, np.nan_to_num(distance)) / reduce(np.add, np.isfinite(distance).astype(int))
    return closest._replace(distance=mean)
