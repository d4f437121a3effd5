"""The fusions of Othman et al. (2013): weighted means of frames, each enlarged twofold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from iristools.fusion.method import Fusion, Layer
from iristools.fusion.registration import best_roll
from iristools.geometry import Strip
from iristools.model import Model
from iristools.quality.local import brightness, global_quality, local_quality

GREY = 110  # to which the quality-weighted methods bring every frame's median
FLOOR = 1e-12  # keeps a visible pixel visible, however low its quality


@dataclass(frozen=True, kw_only=True)
class Mean(Fusion):
    enlarge: bool = True
    register: bool = False  # turn each frame to the first, by phase correlation

    def weighted(self, strip: Strip) -> Layer:
        return super().layer(strip)

    def layer(self, strip: Strip) -> Layer:
        layer = self.weighted(strip)
        if not self.enlarge:
            return layer
        image, weight, mask = (_doubled(a) for a in (layer.image, layer.weight, strip.mask.astype(np.float32)))
        return Layer(image, weight * (mask > 0.5))

    def merge(self, layers: Sequence[Layer]) -> Layer:
        """Equation 3. Where no frame is visible, the plain mean fills in under the mask."""
        total, weights, plain = np.zeros((3, *layers[0].image.shape), np.float32)
        for layer in layers:
            roll = best_roll(_texture(layers[0]), _texture(layer), whiten=True) if self.register else 0
            image, weight = (np.roll(a, roll, axis=1) if roll else a for a in (layer.image, layer.weight))
            total += image * weight
            weights += weight
            plain += image
        return Layer(np.divide(total, weights, out=plain / len(layers), where=weights > 0), weights)


@dataclass(frozen=True, kw_only=True)
class GlobalQuality(Mean):
    task: ClassVar[str] = "gmm"
    model: Model

    def weighted(self, strip: Strip) -> Layer:
        return _evenly_lit(strip, global_quality(strip, self.model))


@dataclass(frozen=True, kw_only=True)
class LocalQuality(Mean):
    task: ClassVar[str] = "gmm"
    model: Model

    def weighted(self, strip: Strip) -> Layer:
        return _evenly_lit(strip, local_quality(strip, self.model))


def _evenly_lit(strip: Strip, quality: float | np.ndarray) -> Layer:
    """Weights that vary would otherwise draw the frames' differences in brightness into the texture."""
    weight = (strip.mask * (quality + FLOOR)).astype(np.float32)
    return Layer(strip.image * np.float32(GREY / brightness(strip)), weight)


def _doubled(values: np.ndarray) -> np.ndarray:
    wrapped = cv2.copyMakeBorder(values, 0, 0, 1, 1, cv2.BORDER_WRAP)
    return cv2.resize(wrapped, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)[:, 2:-2]


def _texture(layer: Layer) -> np.ndarray:
    """Only the sign of the detail, so that no glint outweighs the iris."""
    size = layer.image.shape[1] // 16
    return np.sign(cv2.blur(layer.image, (3, 3)) - cv2.blur(layer.image, (size, 3))) * (layer.weight > 0)
