"""The baselines, which need no model."""

import numpy as np

from iristools.geometry import Shape
from iristools.resize import resize


def bicubic(image: np.ndarray, shape: Shape, *_: object) -> np.ndarray:
    return resize(image, shape, kernel="bicubic")


def bilinear(image: np.ndarray, shape: Shape, *_: object) -> np.ndarray:
    return resize(image, shape, kernel="bilinear")
