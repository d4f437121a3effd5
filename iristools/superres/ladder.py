"""Reaching a large factor with networks that were trained for smaller ones, as the paper does."""

from collections.abc import Callable, Collection

import numpy as np

from iristools.geometry import Shape
from iristools.model import Model
from iristools.resize import resize, to_uint8


def by_factor(model: Model) -> dict[int, str]:
    """A model's networks, which are named x2, x4 and so on, by their factors."""
    model.require(*model.parts or ["x2"])
    return {int(part[1:]): part for part in model.parts}


def enlarge_in_stages(
    image: np.ndarray, shape: Shape, parts: Collection[str], restore: Callable[[np.ndarray, str], np.ndarray]
) -> np.ndarray:
    """Enlarge bicubically and restore, rung after rung: 15, 29, 57, 115 and 231 for the paper's sizes.

    `parts` are named x2, x4 and so on, and each takes as many rungs at a time as it was trained for. If the
    last step overshoots, its result is shrunk. `restore` works on pixels from 0 to 1.
    """
    strides = {int(part[1:]).bit_length() - 1: part for part in parts}
    rung = max(round(np.log2(max(shape) / max(image.shape))), 1)
    while rung > 0:
        stride = max((s for s in strides if s <= rung), default=min(strides))
        rung -= stride
        enlarged = resize(image, (_side(shape[0], rung), _side(shape[1], rung)))
        image = to_uint8(255 * restore(enlarged / np.float32(255), strides[stride]))
    return resize(image, shape) if rung else image


def _side(final: int, rung: int) -> int:
    exact = final / 2**rung
    return int(exact // 2) * 2 + 1 if final % 2 else max(round(exact), 1)  # odd sides keep their centre pixel
