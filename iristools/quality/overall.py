"""One number that says how far a sample can be relied on to match."""

import numpy as np

from iristools.encoding.code import SIGMA
from iristools.encoding.learned import Encoder
from iristools.errors import UnusableError
from iristools.geometry import Strip
from iristools.model import Model

BEST = 42  # standard deviations from the impostors, which only the clearest eyes could reach
CHANCE = 1.5  # by which symmetry may discount a clean eye; only more than that is a sign of a defect


def quality(strip: Strip, model: Model, confidence: float = 1) -> float:
    """From 0 to 100: how clearly the strip's learned code would match a perfect copy of itself.

    That falls with whatever costs bits or trust: lids, lashes, blur, noise and a small iris.

    Args:
        strip: With its `native_r`.
        model: A `code`.
        confidence: The segmentation's, from 0 to 1, by which the result is multiplied.
    """
    try:
        plain, wary = (_clearance(strip, Encoder(model=model, wary=wary)) for wary in (False, True))
    except UnusableError:
        return 0.0
    return float(np.clip(100 * confidence * min(plain, CHANCE * wary) / BEST, 0, 100))


def _clearance(strip: Strip, encoder: Encoder) -> float:
    """In standard deviations of the impostors."""
    template = encoder.encode(strip, strip.native_r)
    finest = int(template["bands"][0]) - 1
    band, trust = encoder.bands[finest], template["trust"][0, finest]
    share = np.bitwise_count(template[f"mask{finest}"]).sum() / (band.rows * band.columns)
    return float(band.gain * (0.5 * share**band.exponent * trust**2 - band.offset) / SIGMA)
