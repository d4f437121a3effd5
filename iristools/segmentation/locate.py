"""Where in a frame there may be irises, and how large."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from iristools.geometry import Circle
from iristools.model import Model
from iristools.resize import scaled_shape

SIDE = 128  # the longer side at which a frame is first searched
STRIDE = 4  # of the network's output
ZOOM = 3  # from one search to the next, finer one
LIKELY = 0.15  # the lowest score that is worth outlining
MOST = 4  # proposals from one search


class Proposal(NamedTuple):
    circle: Circle
    logit: float


def proposals(image: np.ndarray, model: Model) -> Iterator[list[Proposal]]:
    """Likely irises, best first, from searches for ever smaller ones."""
    side = SIDE
    while side == SIDE or side <= 0.9 * max(image.shape):
        yield _search(image, side, model)
        side *= ZOOM


def shrunk(image: np.ndarray, scale: float) -> np.ndarray:
    """An image scaled without aliasing, and quickly: by halving, then by interpolation."""
    rows, columns = scaled_shape(image.shape, scale)
    while min(image.shape[0] / rows, image.shape[1] / columns) > 1.6:
        image = cv2.resize(image, scaled_shape(image.shape, 0.5)[::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_LINEAR)


def _search(image: np.ndarray, side: int, model: Model) -> list[Proposal]:
    small = shrunk(image, side / max(image.shape))
    rows, columns = small.shape
    padded = cv2.copyMakeBorder(small, 0, -rows % 32, 0, -columns % 32, cv2.BORDER_REPLICATE)
    logit, right, down, log_radius = model.run("locator", padded[None] / np.float32(255))
    peaks = (logit == cv2.dilate(logit, np.ones((3, 3)))) & (logit > np.log(LIKELY / (1 - LIKELY)))
    found: list[Proposal] = []
    for row, column in np.argwhere(peaks)[np.argsort(-logit[peaks], kind="stable")][: 4 * MOST]:
        radius = SIDE / 8 * float(np.exp(np.clip(log_radius[row, column], -3, 3)))
        x = (column + 0.5) * STRIDE - 0.5 + radius * right[row, column]
        y = (row + 0.5) * STRIDE - 0.5 + radius * down[row, column]
        circle = Circle(float(x), float(y), radius).resized(small.shape, image.shape)
        if not any(overlap(circle, other.circle) for other in found):
            found.append(Proposal(circle, float(logit[row, column])))
    return found[:MOST]


def overlap(first: Circle, second: Circle) -> bool:
    """Whether two circles stand for the same eye."""
    return bool(np.hypot(first.x - second.x, first.y - second.y) < max(first.r, second.r))
