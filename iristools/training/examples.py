"""Training examples, held on the device as one stack of equal squares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.geometry import Circle, Geometry

HARMONICS = 3


@dataclass(frozen=True)
class Example:
    image: np.ndarray
    mask: np.ndarray  # of the image's shape; empty for a shut eye, or a picture of something else
    geometry: Geometry | None = None
    native_r: float = 0
    eye: str = ""
    subject: str = ""
    capture: str = ""
    source: int = 0  # which of the input sets it came from
    camera: int = 0  # the first of those that share captures with its own, as a set and its shrunk copy do


class TrainingSet:
    """Images are padded to the bottom right, by repeating their borders."""

    def __init__(self, examples: Sequence[Example], device: str, least: int = 0) -> None:
        side = -(-max(least, *(max(e.image.shape) for e in examples)) // 8) * 8
        images, masks = np.zeros((2, len(examples), side, side), np.uint8)
        for image, mask, example in zip(images, masks, examples, strict=True):
            rows, columns = example.image.shape
            image[:] = np.pad(example.image, ((0, side - rows), (0, side - columns)), "edge")
            mask[:rows, :columns] = example.mask

        def held(values: object, kind: type = np.float32) -> Tensor:
            return torch.from_numpy(np.asarray(values, kind)).to(device)

        self.items, self.device = examples, device
        self.images, self.masks = held(images, np.uint8), held(masks, np.uint8)
        self.sizes = held([e.image.shape[::-1] for e in examples])  # columns, rows
        self.circles = held([_circles(e) for e in examples])  # (n, pupil and iris, x y r and harmonics)
        self.has_iris = held([bool(e.geometry and e.mask.any()) for e in examples], bool)
        self.native_r = held([e.native_r for e in examples])
        # A small set is drawn from more than its size would say, so that every camera counts.
        counts = Counter(e.source for e in examples)
        self.weights = held([counts[e.source] ** -0.5 for e in examples])

    def draw(self, count: int, among: Tensor | None = None) -> Tensor:
        """Random indices, from those flagged by `among` if there are any."""
        shares = (self.weights if among is None else self.weights * (among + 1e-9)).double().cumsum(0)
        return torch.searchsorted(shares, torch.rand(count, device=self.device) * shares[-1])

    def pixels(self, indices: Tensor) -> Tensor:
        return self.images[indices, None] / 255

    def crops(self, count: int, side: int, among: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Random squares with their masks (count, 2, side, side), their examples, and their corners as x and y."""
        indices = self.draw(count, self.sizes.amin(1) >= side if among is None or not among.any() else among)
        corners = (torch.rand(count, 2, device=self.device) * (self.sizes[indices] - side + 1).clamp(1)).long()
        x, y = (corners[:, axis, None] + torch.arange(side, device=self.device) for axis in (0, 1))
        place = indices[:, None, None], y[:, :, None], x[:, None]
        return torch.stack([self.images[place] / 255, self.masks[place]], 1), indices, corners


def radius_at(circle: Tensor, angle: Tensor) -> Tensor:
    """`Circle.points`' radius, for circles (n, 3 + 2 × HARMONICS) and angles (n, 1, rows, columns)."""
    terms = circle[..., None, None]
    phases = angle * torch.arange(2, 2 + HARMONICS, device=angle.device)[:, None, None]
    return terms[:, 2:3] * (1 + (terms[:, 3::2] * phases.cos() + terms[:, 4::2] * phases.sin()).sum(1, True))


def sample(images: Tensor, x: Tensor, y: Tensor, *, side: int | None = None, outside: str = "border") -> Tensor:
    """Square images read at pixel positions (n, 1, rows, columns), counted as if their side were `side`."""
    grid = (torch.stack([x[:, 0], y[:, 0]], -1) + 0.5) * (2 / (side or images.shape[-1])) - 1
    return F.grid_sample(images, grid, padding_mode=outside, align_corners=False)


def _circles(example: Example) -> list[list[float]]:
    rows, columns = example.image.shape
    middle = Geometry(*(Circle(columns / 2, rows / 2, share * rows) for share in (0.1, 0.25)))
    geometry = example.geometry or middle
    return [
        [c.x, c.y, c.r, *(*c.shape, *[0] * 2 * HARMONICS)[: 2 * HARMONICS]] for c in (geometry.pupil, geometry.iris)
    ]
