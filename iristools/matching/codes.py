"""Distances between masked binary codes, over a range of rotations, in the finest band that both have."""

from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from iristools.encoding.code import SIGMA, Arrays, Band, Identity
from iristools.errors import IrisError
from iristools.matching import kernel
from iristools.matching.comparison import Comparison, uncompared
from iristools.registry import MAX_ROTATION

MIN_OVERLAP = 0.05  # of a band's cells; a pair with fewer in common has no distance
COARSE_WORDS = 12  # about how much of a code the first pass of a search reads
SHORTLIST = 0.01  # the share of the references that it keeps


class CodeComparator:
    """Compares probes with references by their masked Hamming distance.

    Args:
        bands: The layout of the codes, as an encoder's `bands` gives it.
        probes: The arrays of one template, or of many joined along the first axis.
        references: Likewise.
        max_rotation: How far to turn a probe each way, in degrees.
        raw: Give the plain fractional Hamming distance, in place of the one that `Band` describes.
        counter: What counts the bits in place of `kernel.best_turns`, as on a GPU.
    """

    vectorised = True

    def __init__(
        self,
        bands: Sequence[Band],
        probes: Arrays,
        references: Arrays,
        *,
        max_rotation: float = MAX_ROTATION,
        raw: bool = False,
        counter: Callable[..., Any] | None = None,
    ) -> None:
        for arrays in (probes, references):
            _check(bands, arrays)
        self.bands = [Band(b.rows, b.columns, b.planes, exponent=0) for b in bands] if raw else bands
        self.probes, self.references = probes, references
        self.max_rotation, self.raw, self.counter = max_rotation, raw, counter
        self._weights = [_weights(band) for band in self.bands]

    @classmethod
    def for_encoder(cls, encoder: Identity, probes: Arrays, references: Arrays, **options: Any) -> "CodeComparator":
        return cls([Band(**band) for band in encoder["bands"]], probes, references, **options)

    def compare(self, probes: np.ndarray, references: np.ndarray) -> Comparison:
        """Each of these probes against each of these references, both given by index."""
        result = None
        for level, rows, columns in self._by_band(probes, references):
            part = self._in_band(level, probes[rows], references[columns])
            if rows.all() and columns.all():
                return part
            result = result or uncompared(len(probes), len(references))
            for whole, piece in zip(result, part, strict=True):
                whole[np.ix_(rows, columns)] = piece
        return result or uncompared(len(probes), len(references))

    def shortlist(self, probes: np.ndarray, references: np.ndarray, least: int) -> list[np.ndarray]:
        """For each probe, the places in `references` of `least` or more that a part of the code finds most alike."""
        places = [[np.empty(0, int)] for _ in probes]
        for level, rows, columns in self._by_band(probes, references):
            band, among = self.bands[level], np.flatnonzero(columns)
            stride = max(band.words * band.planes // COARSE_WORDS, 1)
            operands = self._operands(level, probes[rows], references[columns])
            likeness = kernel.coarse_scores(*operands, band.rows * band.columns, stride)
            # The cut is found in every eighth, which is enough.
            sample = likeness[:, ::8]
            rank = sample.shape[1] - int(SHORTLIST * sample.shape[1]) - least
            cuts = np.partition(sample, rank, axis=1)[:, rank] if rank > 0 else np.zeros(len(sample))
            for row, alike, cut in zip(np.flatnonzero(rows), likeness, cuts, strict=True):
                places[row].append(among[np.flatnonzero(alike >= cut)])
        return [np.sort(np.concatenate(parts)) for parts in places]

    def _by_band(self, probes: np.ndarray, references: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Rectangles of pairs that share their finest common band."""
        ours, theirs = self.probes["bands"][probes], self.references["bands"][references]
        for filled in range(1, len(self.bands) + 1):
            for rows, columns in ((ours == filled, theirs >= filled), (ours > filled, theirs == filled)):
                if rows.any() and columns.any():
                    yield filled - 1, rows, columns

    def _shifts(self, band: Band) -> np.ndarray:
        reach = min(int(self.max_rotation * band.columns / 360 + 1e-9), band.columns // 2)
        return np.array(sorted(range(-reach, reach + 1), key=abs))  # so that ties go to the smallest

    def _operands(self, level: int, probes: np.ndarray, references: np.ndarray) -> tuple[Any, Any, Any, Any]:
        ours = self.probes[f"code{level}"][probes], self.probes[f"mask{level}"][probes]
        theirs = self.references[f"code{level}"], self.references[f"mask{level}"]
        return ours, theirs, references.astype(np.int64), self._shifts(self.bands[level]) * self.bands[level].rows

    def _in_band(self, level: int, probes: np.ndarray, references: np.ndarray) -> Comparison:
        band, weights, operands = self.bands[level], self._weights[level], self._operands(level, probes, references)
        differing, common, turn = (self.counter or kernel.best_turns)(*operands, weights)
        bits = common * band.planes
        agreement = (bits - 2 * differing) * weights[common]
        if "trust" in self.probes and not self.raw:
            agreement *= np.outer(self.probes["trust"][probes, level], self.references["trust"][references, level])
        distance = np.maximum(0.5 - band.gain * (agreement - band.offset), 0)
        return Comparison(distance, (self._shifts(band) * (360 / band.columns)).astype(np.float32)[turn], bits)


def threshold_at(fmr: float, max_rotation: float = MAX_ROTATION) -> float:
    """The distance at which calibrated codes let through the fraction `fmr` of impostors.

    They are calibrated at the default rotation. Each degree beyond it gives an impostor as many more chances.
    """
    if not 0 < fmr < 1:
        raise IrisError(f"a rate must lie between 0 and 1, and {fmr} does not")
    return 0.5 + SIGMA * NormalDist().inv_cdf(fmr * MAX_ROTATION / max(max_rotation, MAX_ROTATION))


def _weights(band: Band) -> np.ndarray:
    """By the number of common cells, what turns agreeing less differing bits into (0.5 − d)(n / N) ** γ."""
    cells = band.rows * band.columns
    common = np.arange(cells + 1.0)
    common[common < MIN_OVERLAP * cells] = np.nan
    return (common / cells) ** band.exponent / (2 * band.planes * common)


def _check(bands: Sequence[Band], arrays: Arrays) -> None:
    """The kernel checks no bounds, so the arrays must be what the bands say."""
    count = len(arrays.get("bands", ()))
    for level, band in enumerate(bands):
        shapes = {f"code{level}": (count, band.planes, band.words), f"mask{level}": (count, band.words)}
        fits = all(n in arrays and arrays[n].shape == s and arrays[n].dtype == "u8" for n, s in shapes.items())
        spare = np.uint64(band.rows * band.columns % 64)
        if (
            not fits
            or arrays["bands"].max(initial=0) > len(bands)
            or (spare and (arrays[f"mask{level}"][:, -1] >> spare).any())
        ):
            raise IrisError("the templates do not have the layout that their encoder states; make them again")
