"""Identification: at which rank, among the eyes, each probe finds its own."""

from dataclasses import dataclass

import numpy as np

from iristools.evaluation.pairs import Pairs

RANKS = 20


@dataclass(frozen=True)
class Identification:
    """An entry in each array for each probe. A tie goes against the mate, and a probe that failed is never found."""

    mate: np.ndarray  # the distance of the closest; NaN if it has none, and infinite if none was compared
    rival: np.ndarray  # that of the closest other eye, or infinite
    ahead: np.ndarray  # how many other eyes come before the mate, up to RANKS
    decided: tuple[np.ndarray, np.ndarray] | None  # whether the file says that a mate matches, and that a rival does

    @property
    def mated(self) -> np.ndarray:
        return ~np.isnan(self.mate)

    def cmc(self) -> list[float] | None:
        """The share of the probes with a mate that find it by rank 1, 2, … RANKS."""
        ahead = self.ahead[self.mated]
        return (np.cumsum(np.bincount(ahead, minlength=RANKS)[:RANKS]) / len(ahead)).tolist() if len(ahead) else None

    def rates_at(self, threshold: float) -> tuple[float | None, float | None]:
        """FPIR: searches without a mate that find anyone. FNIR: those with one that do not find it first."""
        return self._rates(self.rival <= threshold, self.mate <= threshold)

    def decided_rates(self) -> tuple[float | None, float | None] | None:
        return self.decided and self._rates(self.decided[1], self.decided[0])

    def fnir_at(self, fpir: float) -> float | None:
        """At the highest threshold whose FPIR is no greater. None if there are too few searches to tell."""
        rivals = np.sort(self.rival[~self.mated])
        allowed = int(fpir * len(rivals) + 1e-9)
        return self._rates(self.mated, self.mate < rivals[allowed])[1] if allowed else None

    def _rates(self, alarms: np.ndarray, hits: np.ndarray) -> tuple[float | None, float | None]:
        errors = alarms[~self.mated], ~(hits & (self.ahead == 0))[self.mated]
        fpir, fnir = (float(wrong.mean()) if len(wrong) else None for wrong in errors)
        return fpir, fnir


class _Searches:
    """For each searching sample, its closest mate, and the other eyes that may still come before it."""

    def __init__(self) -> None:
        self.mate = np.empty(0)  # NaN without a genuine pair; infinite if all of those failed
        self.bound = np.empty(0)  # beyond which another eye cannot change the rank
        self.seen, self.compared, self.hit, self.alarm = np.empty((4, 0), bool)
        self.rivals: list[tuple[np.ndarray, ...]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]

    def grow(self, count: int) -> None:
        more = (0, max(count - len(self.mate), 0))
        self.mate = np.pad(self.mate, more, constant_values=np.nan)
        self.bound = np.pad(self.bound, more, constant_values=np.inf)
        flags = self.seen, self.compared, self.hit, self.alarm
        self.seen, self.compared, self.hit, self.alarm = (np.pad(flag, more) for flag in flags)

    def add(self, sample: np.ndarray, eye: np.ndarray, pairs: Pairs) -> None:
        self.seen[sample] = True
        self.compared[sample[~failed] if (failed := np.isnan(pairs.distance)).any() else sample] = True
        if pairs.match is not None:
            self.hit[sample[pairs.match & pairs.genuine]] = self.alarm[sample[pairs.match & ~pairs.genuine]] = True
        if pairs.mated is not None:
            np.fmin.at(self.mate, sample[pairs.mated], np.inf)
        mates = np.flatnonzero(pairs.genuine)
        np.fmin.at(self.mate, sample[mates], np.nan_to_num(pairs.distance[mates], nan=np.inf))
        np.fmin(self.bound, self.mate, out=self.bound)
        close = np.flatnonzero((pairs.distance <= self.bound[sample]) & ~pairs.genuine)
        self.rivals.append((sample[close], eye[close], pairs.distance[close]))
        if sum(len(part[0]) for part in self.rivals) > max(4 * RANKS * len(self.mate), 1 << 16):
            self.prune()

    def prune(self) -> np.ndarray:
        """Keep each sample's closest RANKS eyes, and give how many of them come before its mate."""
        sample, eye, distance = map(np.concatenate, zip(*self.rivals, strict=True))
        kept = np.flatnonzero(distance <= self.bound[sample])
        kept = kept[np.argsort(distance[kept])]
        kept = kept[np.sort(np.unique(sample[kept].astype(np.int64) << 32 | eye[kept], return_index=True)[1])]
        kept = kept[np.argsort(sample[kept], kind="stable")]
        rank = np.arange(len(kept)) - np.searchsorted(sample[kept], sample[kept])
        last, kept = kept[rank == RANKS - 1], kept[rank < RANKS]
        self.bound[sample[last]] = distance[last]
        self.rivals = [(sample[kept], eye[kept], distance[kept])]
        return np.bincount(sample[kept], minlength=len(self.mate))


class Ranking:
    """Gathers, batch by batch, what identification needs."""

    def __init__(self) -> None:
        self.forward, self.backward = _Searches(), _Searches()
        self.pairs = 0
        self.shortlists = self.decisions = False

    def add(self, pairs: Pairs) -> None:
        if pairs.samples and pairs.eyes and len(pairs.distance):
            self.pairs += len(pairs.distance)
            self.shortlists, self.decisions = pairs.mated is not None, pairs.match is not None
            count = 1 + int(max(side.max() for side in pairs.samples))
            for searches, sample, eye in zip(
                (self.forward, self.backward), pairs.samples, pairs.eyes[::-1], strict=True
            ):
                searches.grow(count)
                searches.add(sample, eye, pairs)

    @property
    def one_collection(self) -> bool:
        """Against itself, it lists each pair once, and the pair then serves both its samples."""
        samples = np.count_nonzero(self.forward.seen | self.backward.seen)
        both = np.count_nonzero(self.forward.seen & self.backward.seen)
        return not self.shortlists and bool(2 * both >= samples and self.pairs <= samples * (samples - 1) // 2)

    def failures_to_acquire(self) -> tuple[int, int]:
        """How many samples could be compared with none, and how many there are."""
        sides = [self.forward] if self.shortlists else [self.forward, self.backward]
        seen, compared = (np.array([getattr(side, name) for side in sides]) for name in ("seen", "compared"))
        if self.one_collection:
            seen, compared = seen.max(axis=0), compared.max(axis=0)
        return int(np.count_nonzero(seen & ~compared)), int(np.count_nonzero(seen))

    def identification(self) -> Identification | None:
        """Once all the pairs are in. None where the samples are not named."""
        if not self.pairs:
            return None
        searches, seen = self.forward, self.forward.seen
        if self.one_collection:
            seen = seen | self.backward.seen
            searches.mate = np.fmin(searches.mate, self.backward.mate)
            searches.bound = np.fmin(searches.bound, self.backward.bound)
            searches.rivals += self.backward.rivals
        ahead = np.where(np.isinf(searches.mate), RANKS, searches.prune())
        rival, (sample, _, distance) = np.full(len(seen), np.inf), searches.rivals[0]
        np.fmin.at(rival, sample, distance)
        decided = (searches.hit[seen], searches.alarm[seen]) if self.decisions and not self.one_collection else None
        return Identification(searches.mate[seen], rival[seen], ahead[seen], decided)
