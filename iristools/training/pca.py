"""The eigen-patch dictionary is the aligned eyes themselves; `superres.pca` analyses it for each size."""

from collections.abc import Sequence

import numpy as np

from iristools.errors import IrisError
from iristools.training.examples import Example


def fit(examples: Sequence[Example], seed: int) -> dict[str, np.ndarray]:
    if len(examples) < 2 or len({example.image.shape for example in examples}) > 1:
        raise IrisError("a dictionary needs several eyes of one size; run iris-prep --align --whole first")
    return {"dictionary": np.stack([example.image for example in examples])}
