"""The fusions of Othman et al. (2013): weighted means of frames, each enlarged twofold."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from iristools.fusion.method import Fusion, WeightedStrip, weighted_mean
from iristools.fusion.registration import best_roll
from iristools.geometry import Strip
from iristools.model import Model
from iristools.quality.local import brightness, global_quality, local_quality

GREY = 110  # to which the quality-weighted methods bring every frame's median
FLOOR = 1e-12  # keeps a visible pixel visible, however low its quality


@dataclass(frozen=True, kw_only=True)
class Mean(Fusion):
    """The plain mean of the visible pixels."""

    enlarge: bool = True
    register: bool = False  # turn each frame to the first, by phase correlation

    def weighted(self, strip: Strip) -> WeightedStrip:
        return WeightedStrip(strip.image.astype(np.float32), strip.mask.astype(np.float32))

    def merge(self, frames: Sequence[Strip]) -> WeightedStrip:
        """Equation 3."""
        return self.pool([self._enlarged(frame) if self.enlarge else self.weighted(frame) for frame in frames])

    def pool(self, merged: Sequence[WeightedStrip]) -> WeightedStrip:
        return weighted_mean([_turned_to(merged[0], strip) for strip in merged] if self.register else merged)

    def _enlarged(self, strip: Strip) -> WeightedStrip:
        frame = self.weighted(strip)
        image, weight, mask = (_doubled(a) for a in (frame.image, frame.weight, strip.mask.astype(np.float32)))
        return WeightedStrip(image, weight * (mask > 0.5))


@dataclass(frozen=True, kw_only=True)
class GlobalQuality(Mean):
    """Each frame counts by its global quality. `model` is a `gmm`."""

    model: Model

    def weighted(self, strip: Strip) -> WeightedStrip:
        return _evenly_lit(strip, global_quality(strip, self.model))


@dataclass(frozen=True, kw_only=True)
class LocalQuality(Mean):
    """Each pixel counts by its local quality. `model` is a `gmm`."""

    model: Model

    def weighted(self, strip: Strip) -> WeightedStrip:
        return _evenly_lit(strip, local_quality(strip, self.model))


def _evenly_lit(strip: Strip, quality: float | np.ndarray) -> WeightedStrip:
    """Weights that vary would otherwise draw the frames' differences in brightness into the texture."""
    weight = (strip.mask * (quality + FLOOR)).astype(np.float32)
    return WeightedStrip(strip.image * np.float32(GREY / brightness(strip)), weight)


def _doubled(values: np.ndarray) -> np.ndarray:
    wrapped = cv2.copyMakeBorder(values, 0, 0, 1, 1, cv2.BORDER_WRAP)
    return cv2.resize(wrapped, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)[:, 2:-2]


def _turned_to(first: WeightedStrip, strip: WeightedStrip) -> WeightedStrip:
    roll = best_roll(_texture(first), _texture(strip), whiten=True)
    return WeightedStrip(np.roll(strip.image, roll, axis=1), np.roll(strip.weight, roll, axis=1))


def _texture(strip: WeightedStrip) -> np.ndarray:
    """Only the sign of the detail, so that no glint outweighs the iris."""
    size = strip.image.shape[1] // 16
    return np.sign(cv2.blur(strip.image, (3, 3)) - cv2.blur(strip.image, (size, 3))) * (strip.weight > 0)
