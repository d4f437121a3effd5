"""Error rates against what is known of each sample: by its group, and as the worst samples are discarded."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from iristools.evaluation.pairs import Pairs
from iristools.evaluation.rates import Curve, Distribution

Lookup = Callable[[np.ndarray], np.ndarray]  # from the numbers of samples to something of each

QUANTILES = 4
DISCARDS = np.arange(0, 51) / 100


class Breakdown:
    """A pair counts in the group of each of its two samples."""

    def __init__(self, names: Sequence[str], group_of: Lookup) -> None:
        self.names, self.group_of = names, group_of
        self.kinds = [(Distribution(), Distribution()) for _ in names]

    def add(self, pairs: Pairs) -> None:
        assert pairs.samples
        ours, theirs = map(self.group_of, pairs.samples)
        places = np.r_[np.arange(len(ours)), np.flatnonzero(ours != theirs)]
        groups = np.r_[ours, theirs[ours != theirs]]
        order = np.argsort(groups, kind="stable")
        present, starts = np.unique(groups[order], return_index=True)
        for group, among in zip(present, np.split(places[order], starts[1:]), strict=False):
            for kind, chosen in zip(self.kinds[group], (pairs.genuine[among], ~pairs.genuine[among]), strict=True):
                kind.add(pairs.distance[among[chosen]])

    def rates(self, threshold: float) -> list[dict[str, Any]]:
        """Each group's own EER, and its FMR and FNMR at a threshold that is common to all."""
        rows = []
        for name, (genuine, impostor) in zip(self.names, self.kinds, strict=True):
            curve = Curve.of(genuine, impostor)
            matched, let_in = (int(kind.accepted(np.array([threshold]))[0]) for kind in (genuine, impostor))
            row = {
                "group": name,
                "genuine": genuine.total,
                "impostor": impostor.total,
                "eer": curve.equal_error()[0] if genuine.total and impostor.total and len(curve.thresholds) else None,
                "fmr": let_in / impostor.total if impostor.total else None,
                "fnmr": 1 - matched / genuine.total if genuine.total else None,
            }
            rows += [row] * bool(genuine.total + impostor.total)
        return rows


def groups_of(cells: Sequence[str], numbers: np.ndarray | None) -> tuple[list[str], np.ndarray]:
    """The names of the groups, and each cell's. Numbers, where there are more than a few values, go by quartile."""
    known = np.empty(0) if numbers is None else numbers[~np.isnan(numbers)]
    if numbers is None or len(np.unique(known)) <= 2 * QUANTILES:
        names, groups = np.unique(np.array(cells, str), return_inverse=True)
        return [name or "(none)" for name in names.tolist()], groups
    cuts = np.unique(np.quantile(known, np.arange(1, QUANTILES) / QUANTILES, method="lower"))
    groups = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
    spans = [numbers[groups == group] for group in range(len(cuts) + 1)]
    return [*(f"{span.min():.4g} to {span.max():.4g}" if len(span) else "" for span in spans), "(none)"], groups


class Discarding:
    """The error-versus-discard curve: the FNMR among the pairs that are left as the lowest samples go."""

    def __init__(self, value_of: Lookup) -> None:
        self.value_of, self.samples = value_of, np.empty(0, int)
        self.distances: list[np.ndarray] = []
        self.lowest: list[np.ndarray] = []

    def add(self, pairs: Pairs) -> None:
        assert pairs.samples
        self.samples = np.union1d(self.samples, np.flatnonzero(np.bincount(np.concatenate(pairs.samples))))
        self.distances.append(pairs.distance[pairs.genuine])
        self.lowest.append(np.minimum(*(self._values(side[pairs.genuine]) for side in pairs.samples)))

    def curve(self, threshold: float) -> dict[str, list[Any]]:
        """The share of the samples that is discarded, the least value that is kept, and the FNMR."""
        values, lowest = np.sort(self._values(self.samples)), np.concatenate(self.lowest)
        rejected = ~(np.concatenate(self.distances) <= threshold)
        bounds = np.unique(values[(DISCARDS * len(values)).astype(int)])
        bounds = bounds[bounds <= lowest.max()]
        return {
            "discarded": (np.searchsorted(values, bounds) / len(values)).tolist(),
            "least": [bound if bound > -np.inf else None for bound in bounds.tolist()],
            "fnmr": [float(rejected[lowest >= bound].mean()) for bound in bounds],
        }

    def _values(self, samples: np.ndarray) -> np.ndarray:
        values = self.value_of(samples)
        return np.where(np.isnan(values), -np.inf, values)  # what could not be measured goes first
