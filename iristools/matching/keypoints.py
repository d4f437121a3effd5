"""The SIFT comparator of Alonso-Fernandez et al. (2009), with its trimming of false matches."""

import numpy as np

from iristools.encoding.code import Arrays, Identity
from iristools.errors import IrisError
from iristools.matching.comparison import Comparison, uncompared

RATIO = 0.76  # the nearest descriptor must be this much closer than the second nearest
ANGLE = np.radians(18)  # how far a match's line may stray from the dominant line
LENGTH = 14  # pixels, at an iris radius of 106
SIDE_BY_SIDE = 231  # the lines join two eyes that lie next to each other


class KeypointComparator:
    """The distance is 1 less the trimmed matches over the mean number of keypoints."""

    vectorised = False

    def __init__(self, probes: Arrays, references: Arrays) -> None:
        for arrays in (probes, references):
            count = int(np.sum(arrays.get("counts", -1)))
            if [np.shape(arrays.get(name, ())) for name in ("points", "descriptors")] != [(count, 2), (count, 128)]:
                raise IrisError("the templates do not have the layout that their encoder states; make them again")
        self.sides = [(arrays, np.cumsum(np.r_[0, arrays["counts"]])) for arrays in (probes, references)]

    @classmethod
    def for_encoder(cls, encoder: Identity, probes: Arrays, references: Arrays) -> "KeypointComparator":
        return cls(probes, references)

    def compare(self, probes: np.ndarray, references: np.ndarray) -> Comparison:
        result = uncompared(len(probes), len(references))
        for row, probe in enumerate(probes):
            points, descriptors = self._template(0, probe)
            for column, reference in enumerate(references):
                their_points, their_descriptors = self._template(1, reference)
                if min(len(points), len(their_points)) >= 2:
                    ours, theirs = nearest_matches(descriptors, their_descriptors)
                    kept = trimmed(their_points[theirs] - points[ours])
                    result.distance[row, column] = max(1 - 2 * kept / (len(points) + len(their_points)), 0)
                    result.bits[row, column] = kept
        return result

    def _template(self, side: int, index: int) -> tuple[np.ndarray, np.ndarray]:
        arrays, starts = self.sides[side]
        span = slice(starts[index], starts[index + 1])
        return arrays["points"][span], arrays["descriptors"][span].astype(np.float32)


def nearest_matches(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the descriptors that pass Lowe's ratio test, each of theirs used once."""
    squared = ours @ (-2 * theirs.T)
    squared += np.einsum("ij,ij->i", theirs, theirs)
    rows, norms = np.arange(len(ours)), np.einsum("ij,ij->i", ours, ours)
    nearest = squared.argmin(axis=1)
    first = squared[rows, nearest] + norms
    squared[rows, nearest] = np.inf
    passed = np.flatnonzero(first < RATIO**2 * (squared.min(axis=1) + norms))
    passed = passed[np.argsort(first[passed], kind="stable")]
    matched, once = np.unique(nearest[passed], return_index=True)
    return passed[once], matched


def trimmed(displacements: np.ndarray) -> int:
    """How many match lines agree in angle and length with the dominant one, which is the most agreed with."""
    lines = displacements[:, 0] + SIDE_BY_SIDE + 1j * displacements[:, 1]
    angle, length = np.angle(lines), np.abs(lines)
    agree = (np.abs(angle - angle[:, None]) <= ANGLE) & (np.abs(length - length[:, None]) <= LENGTH)
    return int(agree.sum(axis=1).max(initial=0))
