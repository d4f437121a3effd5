"""Exact error rates, from how often each distance occurs."""

from dataclasses import dataclass

import numpy as np


class Distribution:
    """The distinct finite distances with their counts, and how many pairs failed."""

    def __init__(self) -> None:
        self.total = self.failed = 0
        self._values, self._counts = np.empty(0), np.empty(0, np.int64)
        self._waiting: list[np.ndarray] = []

    def add(self, distances: np.ndarray) -> None:
        failed = np.isnan(distances)
        self.total += len(distances)
        self.failed += int(np.count_nonzero(failed))
        self._waiting.append(distances[~failed])
        if sum(map(len, self._waiting)) > max(len(self._values), 1 << 22):
            self.counts()

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted distinct distances, and how often each occurs."""
        if self._waiting:
            values, counts = np.unique(np.concatenate(self._waiting), return_counts=True)
            self._waiting.clear()
            places = np.searchsorted(self._values, values)
            known = np.append(self._values, np.nan)[places] == values
            self._counts[places[known]] += counts[known]
            self._values = np.insert(self._values, places[~known], values[~known])
            self._counts = np.insert(self._counts, places[~known], counts[~known])
        return self._values, self._counts

    def accepted(self, thresholds: np.ndarray) -> np.ndarray:
        values, counts = self.counts()
        return np.append(0, np.cumsum(counts))[np.searchsorted(values, thresholds, "right")]

    def moments(self) -> tuple[float, float]:
        values, counts = self.counts()
        mean = np.average(values, weights=counts)
        return float(mean), float(np.average((values - mean) ** 2, weights=counts))


@dataclass(frozen=True)
class Curve:
    """The errors at every finite score. A distance at or below the threshold is a match; a failure is not."""

    thresholds: np.ndarray
    false_matches: np.ndarray
    false_non_matches: np.ndarray
    genuine: int
    impostor: int

    @classmethod
    def of(cls, genuine: Distribution, impostor: Distribution) -> "Curve":
        thresholds = np.union1d(genuine.counts()[0], impostor.counts()[0])
        rejected = genuine.total - genuine.accepted(thresholds)
        return cls(thresholds, impostor.accepted(thresholds), rejected, genuine.total, impostor.total)

    def among_compared(self, genuine_failed: int, impostor_failed: int) -> "Curve":
        """The same without the pairs that failed."""
        rejected, totals = (
            self.false_non_matches - genuine_failed,
            (self.genuine - genuine_failed, self.impostor - impostor_failed),
        )
        return Curve(self.thresholds, self.false_matches, rejected, *totals)

    def points(self, count: int) -> np.ndarray:
        """The indices of at most twice so many thresholds that draw the curve well on logarithmic axes."""
        levels = np.geomspace(1 / max(self.impostor, self.genuine), 1, count)
        by_fmr = np.searchsorted(self.false_matches, levels * self.impostor, "right") - 1
        by_fnmr = np.searchsorted(-self.false_non_matches, -levels * self.genuine)
        return np.unique(np.r_[0, by_fmr, by_fnmr].clip(0, len(self.thresholds) - 1))

    def threshold_at(self, fmr: float) -> float | None:
        """The highest whose FMR is no greater. None if there are too few impostors to tell, or none is so strict."""
        allowed = int(fmr * self.impostor + 1e-9)
        at = np.searchsorted(self.false_matches, allowed, "right") - 1
        return float(self.thresholds[at]) if allowed and at >= 0 else None

    def equal_error(self) -> tuple[float, float]:
        """The mean of FMR and FNMR where they are closest, and that threshold. Of equals, the lowest wins."""
        gaps = self.false_matches * self.genuine
        gaps -= self.false_non_matches * self.impostor  # in integers, so that equal gaps are equal
        at = int(np.abs(gaps, out=gaps).argmin())
        rate = (self.false_matches[at] / self.impostor + self.false_non_matches[at] / self.genuine) / 2
        return float(rate), float(self.thresholds[at])

    def fnmr_at(self, fmr: float) -> float | None:
        """At the highest threshold whose FMR is no greater. None if there are too few impostors to tell."""
        allowed = int(fmr * self.impostor + 1e-9)
        at = np.searchsorted(self.false_matches, allowed, "right") - 1
        return None if not allowed else 1.0 if at < 0 else float(self.false_non_matches[at] / self.genuine)

    def rates_at(self, threshold: float) -> tuple[float, float]:
        """FMR and FNMR."""
        at = np.searchsorted(self.thresholds, threshold, "right") - 1
        if at < 0:
            return 0.0, 1.0
        return float(self.false_matches[at] / self.impostor), float(self.false_non_matches[at] / self.genuine)


def d_prime(genuine: Distribution, impostor: Distribution) -> float | None:
    """Daugman's decidability, of the pairs that did not fail."""
    if genuine.failed == genuine.total or impostor.failed == impostor.total:
        return None
    (near, near_variance), (far, far_variance) = genuine.moments(), impostor.moments()
    spread = ((near_variance + far_variance) / 2) ** 0.5
    return (far - near) / spread if spread > 1e-12 else None


def mcnemar(first: float, second: float, pairs: int) -> float:
    """χ² for two EERs on the same pairs, in the worst case that no errors coincide (Hofbauer and Uhl 2016)."""
    return pairs * (first - second) ** 2 / (first + second) if first + second else 0.0
