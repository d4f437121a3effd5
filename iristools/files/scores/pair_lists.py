"""Lists of the pairs to compare."""

from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.tables import as_key, read_table
from iristools.matching.pairing import Units


def listed_pairs(path: Path, probes: Units, references: Units) -> np.ndarray:
    """The pairs in a CSV file, as (n, 2) indices. Those with an excluded sample are passed over."""
    places = [
        dict.fromkeys(map(as_key, side.absent), -1) | {as_key(n): i for i, n in enumerate(side.table["name"])}
        for side in (probes, references)
    ]
    found = []
    for row in read_table(path, ("probe", "reference")):
        for side, known in zip(("probe", "reference"), places, strict=True):
            if (index := known.get(as_key(row[side]))) is None:
                raise IrisError(f"{path}: {row[side]!r} is not among the {side}s")
            found.append(index)
    pairs = np.array(found, np.int64).reshape(-1, 2)
    return pairs[pairs.min(axis=1, initial=0) >= 0]
