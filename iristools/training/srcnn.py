"""Training SRCNN on patches that were shrunk and enlarged bicubically."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from iristools.superres.srcnn import MARGIN
from iristools.training.camera import between, chance, resized, rounded
from iristools.training.examples import Example, TrainingSet
from iristools.training.task import Forward, TrainingTask

LARGEST = 320  # side of an image that is kept


class SrcnnTask(TrainingTask):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        f"x{factor}": {"architecture": "Srcnn", "arguments": {}} for factor in (2, 4, 8, 16)
    }
    default_parts: ClassVar[tuple[str, ...]] = ("x2", "x4")
    kinds = ("eyes", "images")
    least_side = 168
    batch = 192
    learning_rate = 2e-3
    measure = "−PSNR"

    @staticmethod
    def prepare(example: Example) -> Example:
        return central(example)

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        blurred, sharp = patches(examples, self.batch, 45, int(self.part[1:]))
        return negative_psnr(forward(blurred), sharp[..., MARGIN:-MARGIN, MARGIN:-MARGIN], pooled=True)


def central(example: Example) -> Example:
    """At most 320×320 pixels, around the iris if there is one."""
    rows, columns = example.image.shape
    x, y = (example.geometry.iris.x, example.geometry.iris.y) if example.geometry else (columns / 2, rows / 2)
    left, top = (max(min(int(c) - LARGEST // 2, side - LARGEST), 0) for c, side in ((x, columns), (y, rows)))
    image, mask = (a[top : top + LARGEST, left : left + LARGEST].copy() for a in (example.image, example.mask))
    return replace(example, image=image, mask=mask, geometry=example.geometry and example.geometry.moved(-left, -top))


def patches(examples: TrainingSet, count: int, side: int, factor: int) -> tuple[Tensor, Tensor]:
    """Patches after shrinking and enlarging, and before. They are cut afterwards, so they have no borders."""
    small = max(64 // factor, 10)
    whole = small * factor + int(between(0, 2))  # an odd pixel, so that the grids slide against each other
    sharp = examples.crops(count, whole)[0][:, :1]
    sharp = torch.where(chance(sharp, 0.5), sharp.flip(3), sharp)
    blurred = rounded(resized(rounded(resized(sharp, small)), whole))
    start = (whole - side) // 2 + int(between(-4, 5))
    return blurred[..., start : start + side, start : start + side], sharp[
        ..., start : start + side, start : start + side
    ]


def negative_psnr(estimate: Tensor, truth: Tensor, weights: Tensor | None = None, *, pooled: bool = False) -> Tensor:
    """Minus the mean PSNR of the images, or if `pooled` that of their mean squared error. Pixels may have weights."""
    errors = (estimate - truth) ** 2
    errors = (errors if weights is None else errors * weights / weights.mean((1, 2, 3), True)).mean((1, 2, 3))
    return (10 * torch.log10((errors.mean() if pooled else errors) + 1e-5)).mean()
