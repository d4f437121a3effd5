"""All the figures of one set of scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from iristools.errors import IrisError
from iristools.evaluation.bootstrap import Reservoir, resampled_eers
from iristools.evaluation.pairs import Pairs
from iristools.evaluation.ranking import Identification, Ranking
from iristools.evaluation.rates import Curve, Distribution, d_prime


@dataclass(frozen=True)
class Evaluation:
    """Rates are fractions, and count failed pairs as rejections."""

    genuine: Distribution
    impostor: Distribution
    curve: Curve
    eer: float
    threshold: float
    d_prime: float | None
    identification: Identification | None  # where the samples are named
    is_search: bool  # whether the probes and the references are two collections
    failures_to_acquire: tuple[int, int]  # samples that could be compared with none, and all that are named
    reservoirs: tuple[Reservoir, Reservoir] | None  # where the eyes are

    @property
    def cmc(self) -> list[float] | None:
        return self.identification.cmc() if self.identification else None

    def replicates(self, places: np.ndarray) -> np.ndarray:
        """Bootstrap EERs, as `bootstrap.resampled_eers` gives them."""
        return resampled_eers(*self.reservoirs, places) if self.reservoirs else np.array([np.nan])

    def looks_inverted(self) -> bool:
        """Whether the genuine pairs are the less alike, by more than chance explains."""
        counts = [kind.total - kind.failed for kind in (self.genuine, self.impostor)]
        return self.d_prime is not None and -self.d_prime > max(0.5, 3 / min(counts) ** 0.5)


def evaluate(batches: Iterable[Pairs]) -> Evaluation:
    """All the figures of some scores, which may come in any number of batches.

    Raises:
        IrisError: If there are no genuine or no impostor pairs, or all failed.
    """
    kinds, reservoirs, ranking = (Distribution(), Distribution()), (Reservoir(), Reservoir()), Ranking()
    for pairs in batches:
        ranking.add(pairs)
        for chosen, kind, reservoir in zip((pairs.genuine, ~pairs.genuine), kinds, reservoirs, strict=True):
            kind.add(distance := pairs.distance[chosen])
            if pairs.eyes:
                reservoir.add(distance, pairs.eyes[0][chosen], pairs.eyes[1][chosen])
    genuine, impostor = kinds
    if not genuine.total + impostor.total:
        raise IrisError("there are no scores")
    if not genuine.total:
        raise IrisError("no genuine pairs; an EER needs two captures of some eye, so check the labels")
    if not impostor.total:
        raise IrisError("no impostor pairs; an EER needs two different eyes, so check the labels")
    curve = Curve.of(genuine, impostor)
    if not len(curve.thresholds):
        raise IrisError("every pair failed, so there is no threshold to try")
    sampled = reservoirs if all(reservoir.seen for reservoir in reservoirs) else None
    eer, threshold = curve.equal_error()
    is_search, failures = not ranking.one_collection, ranking.failures_to_acquire()
    found = ranking.identification()
    return Evaluation(genuine, impostor, curve, eer, threshold, d_prime(*kinds), found, is_search, failures, sampled)
