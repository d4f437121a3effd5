"""Identification: at which rank, among the eyes, each probe finds its own."""

import numpy as np

from iristools.evaluation.pairs import Pairs

RANKS = 20


class _Searches:
    """For each searching sample, its closest mate, and the other eyes that may still come before it."""

    def __init__(self) -> None:
        self.mate = np.empty(0)  # NaN without a genuine pair; infinite if all of those failed
        self.bound = np.empty(0)  # beyond which another eye cannot change the rank
        self.seen = np.empty(0, bool)
        self.rivals: list[tuple[np.ndarray, ...]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]

    def grow(self, count: int) -> None:
        more = (0, max(count - len(self.mate), 0))
        self.mate = np.pad(self.mate, more, constant_values=np.nan)
        self.bound = np.pad(self.bound, more, constant_values=np.inf)
        self.seen = np.pad(self.seen, more)

    def add(self, sample: np.ndarray, eye: np.ndarray, pairs: Pairs) -> None:
        self.seen[sample] = True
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
    """Closed-set identification. A tie goes against the mate, and a probe that failed is never found."""

    def __init__(self) -> None:
        self.forward, self.backward = _Searches(), _Searches()
        self.pairs = 0

    def add(self, pairs: Pairs) -> None:
        if pairs.samples and pairs.eyes and len(pairs.distance):
            self.pairs += len(pairs.distance)
            count = 1 + int(max(side.max() for side in pairs.samples))
            for searches, sample, eye in zip(
                (self.forward, self.backward), pairs.samples, pairs.eyes[::-1], strict=True
            ):
                searches.grow(count)
                searches.add(sample, eye, pairs)

    def cmc(self) -> list[float] | None:
        """The share of the probes with a mate that find it by rank 1, 2, … RANKS."""
        if not self.pairs:
            return None
        forward, backward = self.forward, self.backward
        samples = np.count_nonzero(forward.seen | backward.seen)
        # One collection against itself lists each pair once, and the pair then serves both its samples.
        if 2 * np.count_nonzero(forward.seen & backward.seen) >= samples and self.pairs <= samples * (samples - 1) // 2:
            forward.mate = np.fmin(forward.mate, backward.mate)
            forward.bound = np.fmin(forward.bound, backward.bound)
            forward.rivals += backward.rivals
        ahead = np.where(np.isinf(forward.mate), RANKS, forward.prune())[~np.isnan(forward.mate)]
        return (np.cumsum(np.bincount(ahead, minlength=RANKS)[:RANKS]) / len(ahead)).tolist()
