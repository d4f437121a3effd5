"""The pairs that are most wrong, and the samples and labels that account for most errors."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from iristools.evaluation.pairs import Pairs

KEPT = 1 << 18  # of the worst pairs of each kind, among which errors are counted


class Listed(NamedTuple):
    """Pairs of one kind, worst first."""

    distance: np.ndarray
    samples: np.ndarray  # (pairs, probe and reference)
    eyes: np.ndarray

    def at(self, index: np.ndarray | slice) -> "Listed":
        return Listed(*(column[index] for column in self))


class WorstPairs:
    """Gathers, batch by batch, the genuine pairs that are least alike and the impostors that are most."""

    def __init__(self) -> None:
        self.genuine = self.impostor = Listed(np.empty(0), np.empty((0, 2), int), np.empty((0, 2), int))

    def add(self, pairs: Pairs) -> None:
        assert pairs.samples and pairs.eyes
        new = Listed(pairs.distance, np.stack(pairs.samples, 1), np.stack(pairs.eyes, 1))
        bound = self.impostor.distance[-1] if len(self.impostor.distance) == KEPT else np.inf
        self.impostor = _worst(self.impostor, new.at(~pairs.genuine & (pairs.distance < bound)), 1)
        self.genuine = _worst(self.genuine, new.at(pairs.genuine), -1)

    def listed(self, count: int) -> dict[str, Listed]:
        """So many of each kind. Pairs that failed are not listed, since they show nothing."""
        compared = self.genuine.at(~np.isnan(self.genuine.distance))
        return {"genuine": compared.at(slice(count)), "impostor": self.impostor.at(slice(count))}

    def blame(self, threshold: float) -> tuple[Counter[int], Counter[int]]:
        """In how many errors at a threshold each sample takes part, and each eye. A failed genuine pair is one."""
        rejected, accepted = (
            self.genuine.at(~(self.genuine.distance <= threshold)),
            self.impostor.at(self.impostor.distance <= threshold),
        )
        samples = np.r_[rejected.samples.ravel(), accepted.samples.ravel()]
        return Counter(samples.tolist()), Counter(np.r_[rejected.eyes[:, 0], accepted.eyes.ravel()].tolist())


def _worst(held: Listed, new: Listed, sign: int) -> Listed:
    both = Listed(*map(np.concatenate, zip(held, new, strict=True)))
    return both.at(np.argsort(np.nan_to_num(sign * both.distance, nan=-np.inf), kind="stable")[:KEPT])
