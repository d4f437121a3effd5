"""Random strips of aligned eyes: at a lower resolution, restored or not, and never unwrapped quite right."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.alignment import RADIUS, SIDE
from iristools.encoding.learned import GRID
from iristools.model import Model
from iristools.training.camera import (
    between,
    blurred,
    chance,
    field,
    normal,
    resized,
    rounded,
    through_camera,
    uniform,
)
from iristools.training.examples import TrainingSet, radius_at
from iristools.training.loop import mixed_precision
from iristools.training.net import restored
from iristools.training.networks.exchange import restore

BLUR_RADIUS = 0.45  # a Gaussian blur of σ iris radii leaves the detail of a sharp iris of radius 0.45 / σ


class StripAugmenter:
    """Makes the poorer versions of a set's eyes, with the super-resolution model that users will have."""

    def __init__(self, model: Model, device: str) -> None:
        self.device = device
        self.networks = {int(part[1:]): restore(model, part).to(device) for part in model.parts}

    def original(self, examples: TrainingSet, indices: Tensor) -> Tensor:
        return examples.pixels(indices)[..., :SIDE, :SIDE]

    def typical(self, examples: TrainingSet, indices: Tensor, side: int) -> Tensor:
        """The eyes shrunk to a side and restored, unless they have about as little detail already."""
        images = self.original(examples, indices)
        sharper = examples.native_r[indices] > 2 * RADIUS * side / SIDE
        if sharper.any():
            images[sharper] = self._enlarged(examples, indices[sharper], rounded(resized(images[sharper], side)), True)
        return images

    def poor(self, examples: TrainingSet, indices: Tensor, radius: float, *, harm: float = 0.5) -> Tensor:
        """The eyes with the detail of this iris radius, for want of pixels or of focus."""
        images, route = self.original(examples, indices), between(0, 1)
        if route < 0.3:  # video: more pixels, but blurred and noisy, and perhaps sharpened by fusion
            side = min(_side(radius * between(1.5, 4)), SIDE)
            sigma = BLUR_RADIUS * RADIUS * side / SIDE / radius * uniform(images, 0.8, 1.1)
            streak = uniform(images, 0, 1) ** 2
            disc = chance(images, 0.5)
            width = sigma * (1 - 0.5 * streak)
            small = blurred(resized(images, side), width * ~disc, 2 * width * disc, 4.5 * sigma * streak)
            small = small + uniform(images, 0, 8 / 255) * torch.randn_like(small)
            small = small + uniform(images, -2, 2).clamp(0) * (small - blurred(small, sigma, 0 * sigma, 0 * sigma))
            return rounded(resized(rounded(small), SIDE, "bilinear"))
        small = through_camera(images, _side(radius), harm * chance(images, 0.6) * uniform(images, 0.3, 1))
        if route < 0.4 and small.shape[-1] * 1.2 < SIDE:
            return self._enlarged(examples, indices, small, False)
        return rounded(resized(small, SIDE, "bicubic" if route < 0.7 else "bilinear"))

    @torch.no_grad()
    def _enlarged(self, examples: TrainingSet, indices: Tensor, small: Tensor, clean: bool) -> Tensor:
        shrink = small.shape[-1] / SIDE
        scale = min(self.networks, key=lambda scale: abs(math.log(scale * shrink)))
        pupil = (examples.circles[indices, 0, :2, None, None] + 0.5) * shrink - 0.5
        yes = small.new_ones(len(small), 1, 1, 1, dtype=torch.bool)

        def forward(planes: Tensor) -> Tensor:
            with mixed_precision(self.device):
                return self.networks[scale](planes.contiguous(memory_format=torch.channels_last))

        return rounded(restored(forward, scale, small, SIDE, (yes & clean, ~yes, yes), pupil, yes * RADIUS * shrink))


def unwrapped(circles: Tensor, images: Tensor, masks: Tensor, error: Tensor) -> Tensor:
    """`rubbersheet.normalize` on the code's grid, from circles that are off by about `error` pixels.

    The images give the first plane of the result, and the masks (n, any number, side, side) the others.
    """
    rows, columns, off = 2 * GRID[0], 2 * GRID[1], error > 0
    angle = (torch.arange(columns, device=images.device) + 0.5) * (2 * math.pi / columns) + normal(images, 0.03 * off)
    aslant = 0.006 * off * (1 + 2 * chance(images, 0.2))  # a view from the side is never quite undone
    angle = angle + normal(images, aslant) * torch.sin(2 * angle + uniform(images, 0, 2 * math.pi))
    depth = torch.arange(1, rows + 1, device=images.device)[:, None] / (rows + 1)
    depth = depth ** normal(images, 0.07 * off).exp()  # dilation does not stretch the iris evenly

    def boundary(circle: Tensor, sigma: Tensor) -> Tensor:
        """(n, 1, columns, x and y), from −1 to 1 across the image."""
        a, b = (circle[:, term, None, None, None] for term in (3, 4))
        seen = angle - a * (2 * angle).sin() + b * (2 * angle).cos()  # as the rubber sheet undoes foreshortening
        radius = radius_at(circle, seen) + normal(images, sigma)
        x, y = (circle[:, axis, None, None, None] + normal(images, sigma) for axis in (0, 1))
        return (torch.stack([x + radius * seen.cos(), y + radius * seen.sin()], -1)[:, 0] + 0.5) * (2 / SIDE) - 1

    def read(layers: Tensor, grid: Tensor, outside: str = "border") -> Tensor:
        return F.grid_sample(layers, grid, padding_mode=outside, align_corners=False)

    inner, outer, depth = boundary(circles[:, 0], 0.6 * error), boundary(circles[:, 1], error), depth[:, 0, ..., None]
    strip = read(images, torch.lerp(inner, outer, depth))
    strip = (strip[:, :, ::2, ::2] + strip[:, :, 1::2, ::2] + strip[:, :, ::2, 1::2] + strip[:, :, 1::2, 1::2]) / 4
    inner, outer, depth = (
        (inner[:, :, ::2] + inner[:, :, 1::2]) / 2,
        (outer[:, :, ::2] + outer[:, :, 1::2]) / 2,
        depth[:, ::2],
    )
    grid = torch.lerp(inner, outer, depth + 0.5 / (rows + 1))
    others = [read(masks[:, 1:], grid)] if masks.shape[1] > 1 else []
    # Lids are never masked exactly, and the outline of a mask must not become part of an identity.
    grid[..., 1:] += depth * error / RADIUS * (normal(images, 3) * grid[..., 1:] + normal(images, 2) * grid[..., :1])
    return torch.cat([strip, read(masks[:, :1], grid, "zeros") > 0.5, *others], 1)


def relit(strips: Tensor, strength: Tensor) -> Tensor:
    """Strips under another light, with noise, glints that the mask missed, and more hidden."""
    image, mask = strips[:, :1], strips[:, 1:2]
    angle = torch.arange(GRID[1], device=image.device) * (2 * math.pi / GRID[1])
    depth = torch.linspace(0, 1, GRID[0], device=image.device)[:, None]
    slant = (
        normal(image, 0.07) * torch.cos(angle + uniform(image, 0, 7)) * (0.5 + 0.5 * depth)
        + normal(image, 0.07) * depth
    )
    image = image.clamp(min=1e-3) ** normal(image, 0.2).exp() * (strength * slant).exp()
    image = image + strength * uniform(image, 0, 1) ** 2 * (4 / 255) * torch.randn_like(image)
    spots = (field(image, 8, 48) - 2.1).clamp(0, 0.3) * normal(image, 1) * chance(image, 0.3) * strength
    lid = torch.cos(angle - math.pi / 2 - math.pi * chance(image, 0.7) + normal(image, 0.2)) * (0.4 + 0.6 * depth)
    hidden = lid > uniform(image, 0.2, 0.9) + chance(image, 0.8)
    return torch.cat([(image + spots).clamp(0, 1), mask * ~hidden, strips[:, 2:]], 1)


def _side(radius: float) -> int:
    """Of an aligned image with about this iris radius; few sides, so that the GPU plans for few shapes."""
    return min(round(1.12 ** round(math.log(radius * SIDE / RADIUS, 1.12))), SIDE)
