"""Which frames of a sequence are too dark or too blurred to use."""

from collections.abc import Sequence

import cv2
import numpy as np

from iristools.geometry import Eye
from iristools.rubbersheet import normalize

DARKEST = 12  # grey level of an iris, whatever its neighbours
DARK, BLURRED = 0.35, 0.25  # of what a good frame of the same sequence reaches
GOOD = 0.75  # the quantile that stands for a good frame


def frame_measures(eye: Eye) -> tuple[float, float]:
    """The iris's brightness, and its sharpness: the energy of Haar wavelet details, relative to brightness.

    The finest level is passed over, because in poor video it holds only noise.
    """
    strip = normalize(eye, (32, 256) if eye.geometry.iris.r > 40 else (16, 128))  # about a sample to a pixel
    if not strip.mask.any():
        return 0.0, 0.0
    brightness = float(strip.image[strip.mask].mean())
    level = cv2.resize(np.where(strip.mask, strip.image, np.float32("nan")), (64, 8), interpolation=cv2.INTER_AREA)
    details = (level[:, 0::2] - level[:, 1::2]) ** 2  # along the angle, across which irises vary most
    details = details[np.isfinite(details)]
    return brightness, float(np.sort(details)[details.size // 2]) / max(brightness, 1) ** 2 if details.size else 0.0


def screen(measures: Sequence[tuple[float, float]]) -> list[str | None]:
    """For neighbouring frames' measures, the reason to drop each, or None."""
    if not measures:
        return []
    bright, sharp = np.quantile(measures, GOOD, axis=0)
    return [
        "dark" if brightness < max(DARK * bright, DARKEST) else "blurred" if sharpness < BLURRED * sharp else None
        for brightness, sharpness in measures
    ]
