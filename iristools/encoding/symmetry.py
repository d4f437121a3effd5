"""Discounting a code that matches what it should not: its own iris in a mirror.

An iris is unlike its mirror image. What different eyes can have in common, be it stripes, a smear, glare or a lid, is
mostly symmetrical about some axis, whether or not the code was trained on it.
"""

from typing import NamedTuple

import numpy as np

from iristools.texture import FEW


class Symmetry(NamedTuple):
    """For one band: what over nine clean eyes in ten stay under, and how steeply trust falls beyond that."""

    code: float  # of `mirror_likeness`
    fine: float  # of the two values of `Detail.symmetry`
    coarse: float
    power: float  # for the detail's. It is lower for the fine bands, which see past most of it


def mirror_likeness(signs: np.ndarray, mirrored: np.ndarray) -> float:
    """From 0 to 1, how well two codes (rows, columns) of ±1, with 0 where masked, agree at the best of all turns."""
    ours, theirs = (np.fft.rfft(np.array([code, np.abs(code)], "f4")) for code in (signs, mirrored))
    products, overlap = np.fft.irfft((ours * theirs.conj()).sum(axis=1)) / signs.size
    return float((products / np.sqrt(overlap.clip(0) + FEW)).max())


def discounts(usual: list[Symmetry], likeness: float, of_detail: np.ndarray) -> np.ndarray:
    """A factor from 0 to 1 for the trust in each filled band. `likeness` is that of the finest."""
    finest = usual[-1]
    excess = max(of_detail[0] / finest.fine, of_detail[1] / finest.coarse, 1)
    return np.minimum([excess**-band.power for band in usual], finest.code / max(likeness, finest.code))
