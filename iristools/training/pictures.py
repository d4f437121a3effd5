"""Sharp pictures for super-resolution to restore: far more kinds than the databases hold."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.training.camera import between, blurred, chance, log_uniform, normal, resized, rounded, uniform
from iristools.training.examples import TrainingSet

ZOOMS = (0.75, 2.8)  # close-ups show an iris three times as large as the databases do


class Pictures(NamedTuple):
    """A batch of squares. Each field has the batch's length, and broadcasts against (n, 1, side, side)."""

    image: Tensor
    mask: Tensor  # of visible iris
    pupil: Tensor  # (n, x and y, 1, 1)
    radius: Tensor  # of the iris
    has_iris: Tensor


def cropped(examples: TrainingSet, count: int, side: int, *, zoom: float = 1, among: Tensor | None = None) -> Pictures:
    """Random crops, enlarged `zoom` times to `side`, and half of them mirrored."""
    cut = min(round(side / zoom), examples.images.shape[-1])
    layers, indices, corners = examples.crops(count, cut, among)
    layers, circles = resized(layers, side), examples.circles[indices, ..., None, None]
    pupil = (circles[:, 0, :2] - corners[..., None, None] + 0.5) * (side / cut) - 0.5
    mirrored = chance(layers, 0.5)
    image, mask = torch.where(mirrored, layers.flip(3), layers).split(1, 1)
    pupil[:, :1] = torch.where(mirrored, side - 1 - pupil[:, :1], pupil[:, :1])
    radius, has_iris = circles[:, 1, 2:3] * (side / cut), examples.has_iris[indices, None, None, None]
    return Pictures(image, (mask > 0.5).float(), pupil, radius, has_iris)


def varied(examples: TrainingSet, count: int, side: int) -> Pictures:
    """Crops in other framings, with soft edges, without glints, and in other light."""
    zoom = math.exp(between(*map(math.log, ZOOMS)))
    pictures = joined(cropped(examples, count - count // 3, side), cropped(examples, count // 3, side, zoom=zoom))
    image, mask = pictures.image, pictures.mask
    on_its_side = chance(image, 0.15)
    image, mask = (torch.where(on_its_side, layer.mT, layer) for layer in (image, mask))
    image = torch.where(chance(image, 0.2), _without_glints(image), image)
    softness = log_uniform(image, 0.6, 4) * chance(image, 0.25)
    image = blurred(image, softness, 0 * softness, 0 * softness)
    relit = chance(image, 0.6)
    gamma, gain = (normal(image, 0.3) * relit).exp(), log_uniform(image, 0.3, 1.4) ** relit
    image = rounded(gain * image.clamp(1e-4, 1) ** gamma + uniform(image, -0.2, 0.2).clamp(0) * relit)
    return pictures._replace(image=image, mask=mask, has_iris=pictures.has_iris & ~on_its_side)


def joined(*batches: Pictures) -> Pictures:
    return Pictures(*map(torch.cat, zip(*batches, strict=True)))


def _without_glints(image: Tensor) -> Tensor:
    """Small bright spots are cut down to their surroundings, by a grey opening of a smaller copy."""
    opened = F.max_pool2d(-F.max_pool2d(-F.avg_pool2d(image, 4), 5, 1, 2), 5, 1, 2)
    ceiling = F.interpolate(F.max_pool2d(opened, 3, 1, 1), image.shape[2:], mode="bilinear")
    return image.minimum(ceiling + uniform(image, 0.02, 0.15))
