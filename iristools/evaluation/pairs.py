"""A batch of scored pairs."""

from typing import NamedTuple

import numpy as np


class Pairs(NamedTuple):
    """Samples and eyes are numbered from 0, and are None where a file does not name them."""

    distance: np.ndarray  # float64, lower is more alike; NaN for a pair that failed
    genuine: np.ndarray
    samples: tuple[np.ndarray, np.ndarray] | None = None  # the probe's and the reference's
    eyes: tuple[np.ndarray, np.ndarray] | None = None
    # Only in the output of iris-match --top, which may not list a probe's mate: whether it has one.
    mated: np.ndarray | None = None
    match: np.ndarray | None = None  # the decision, where the file holds one
