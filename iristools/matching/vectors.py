"""Comparing vectors by their cosine, and choosing between that and the Hamming distance for a user's own code."""

from typing import Any

import numpy as np

from iristools.encoding.code import Arrays, Identity
from iristools.errors import IrisError, OptionError
from iristools.matching.codes import CodeComparator
from iristools.matching.comparison import Comparator, Comparison


class CosineComparator:
    """The distance is 1 less the cosine. Vectors have length 1, or 0 for a failed sample."""

    vectorised = True

    def __init__(self, probes: Arrays, references: Arrays) -> None:
        self.probes, self.references = probes["vector"], references["vector"]

    def compare(self, probes: np.ndarray, references: np.ndarray) -> Comparison:
        # In double precision, the six decimals that are written do not depend on how BLAS cuts up the product.
        ours, theirs = self.probes[probes].astype(float), self.references[references].astype(float)
        distance = np.maximum(1 - ours @ theirs.T, 0)
        distance[~ours.any(axis=1)] = distance[:, ~theirs.any(axis=1)] = np.nan
        return Comparison(distance, np.zeros(distance.shape, "f4"), np.full(distance.shape, ours.shape[1], "i4"))


def custom_comparator(encoder: Identity, probes: Arrays, references: Arrays, **options: Any) -> Comparator:
    if "bands" in encoder:
        return CodeComparator.for_encoder(encoder, probes, references, **options)
    if options:
        raise OptionError(f"--{next(iter(options)).replace('_', '-')} does not apply to vectors")
    if any(np.shape(arrays.get("vector", ()))[1:] != (encoder["length"],) for arrays in (probes, references)):
        raise IrisError("the templates do not have the layout that their encoder states; make them again")
    return CosineComparator(probes, references)
