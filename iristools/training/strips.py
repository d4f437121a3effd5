"""Random strips of aligned eyes: at a lower resolution, restored or not, and never unwrapped quite right."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.alignment import RADIUS, SIDE
from iristools.encoding.learned import GRID
from iristools.model import Model
from iristools.networks.exchange import restore
from iristools.training.bank import Bank, radius_at, sample
from iristools.training.camera import (
    between,
    blurred,
    chance,
    field,
    normal,
    photographed,
    resized,
    rounded,
    uniform,
)
from iristools.training.net import restored

BLUR_RADIUS = 0.45  # a Gaussian blur of σ iris radii leaves the detail of a sharp iris of radius 0.45 / σ


class Darkroom:
    """Makes the poorer versions of a bank's eyes, with the super-resolution model that users will have."""

    def __init__(self, model: Model, device: str) -> None:
        self.device = device
        self.networks = {int(part[1:]): restore(model, part).to(device) for part in model.parts}
        self._clean: dict[tuple[Bank, int], Tensor] = {}

    def original(self, bank: Bank, indices: Tensor) -> Tensor:
        return bank.pixels(indices)[..., :SIDE, :SIDE]

    def clean(self, bank: Bank, indices: Tensor, side: int) -> Tensor:
        """The eyes shrunk to a side and restored. That has no random part, so it is done once."""
        if (bank, side) not in self._clean:
            everything = torch.arange(len(bank.images), device=self.device).split(64)
            parts = (self._enlarged(bank, i, rounded(resized(self.original(bank, i), side)), True) for i in everything)
            self._clean[bank, side] = torch.cat([(255 * part).round().byte() for part in parts])
        return self._clean[bank, side][indices] / 255

    def poor(self, bank: Bank, indices: Tensor, radius: float, *, harm: float = 0.5) -> Tensor:
        """The eyes with the detail of this iris radius, for want of pixels or of focus."""
        images, route = self.original(bank, indices), between(0, 1)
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
        small = photographed(images, _side(radius), harm * chance(images, 0.6) * uniform(images, 0.3, 1))
        if route < 0.6 and small.shape[-1] * 1.2 < SIDE:
            return self._enlarged(bank, indices, small, False)
        return rounded(resized(small, SIDE, "bicubic" if route < 0.8 else "bilinear"))

    @torch.no_grad()
    def _enlarged(self, bank: Bank, indices: Tensor, small: Tensor, clean: bool) -> Tensor:
        shrink = small.shape[-1] / SIDE
        scale = min(self.networks, key=lambda scale: abs(math.log(scale * shrink)))
        pupil = (bank.circles[indices, 0, :2, None, None] + 0.5) * shrink - 0.5
        yes = small.new_ones(len(small), 1, 1, 1, dtype=torch.bool)

        def forward(planes: Tensor) -> Tensor:
            with torch.autocast(self.device, torch.float16, enabled=self.device == "cuda"):
                return self.networks[scale](planes.contiguous(memory_format=torch.channels_last))

        return rounded(restored(forward, scale, small, SIDE, (yes & clean, ~yes, yes), pupil, yes * RADIUS * shrink))


def unwrapped(bank: Bank, indices: Tensor, images: Tensor, error: Tensor) -> Tensor:
    """Strips and masks (n, 2, 32, 256), from circles that are off by about `error` pixels."""
    rows, columns = 2 * GRID[0], 2 * GRID[1]
    angle = (torch.arange(columns, device=images.device) + 0.5) * (2 * math.pi / columns) + normal(images, 0.03)
    angle = angle + normal(images, 0.006 * (error > 0)) * torch.sin(2 * angle + uniform(images, 0, 2 * math.pi))
    depth = torch.arange(1, rows + 1, device=images.device)[:, None] / (rows + 1)
    depth = depth ** normal(images, 0.07 * (error > 0)).exp()  # dilation does not stretch the iris evenly

    def boundary(index: int, sigma: Tensor) -> tuple[Tensor, Tensor]:
        circle = bank.circles[indices, index]
        a, b = (circle[:, term, None, None, None] for term in (3, 4))
        seen = angle - a * (2 * angle).sin() + b * (2 * angle).cos()  # as the rubber sheet undoes foreshortening
        radius = radius_at(circle, seen) + normal(images, sigma)
        x, y = (circle[:, axis, None, None, None] + normal(images, sigma) for axis in (0, 1))
        return x + radius * seen.cos(), y + radius * seen.sin()

    x, y = (torch.lerp(*ends, depth) for ends in zip(boundary(0, 0.6 * error), boundary(1, error), strict=True))
    strip = F.avg_pool2d(sample(images, x, y), 2)
    x, y = F.avg_pool2d(x, 2), F.avg_pool2d(y, 2)
    # Lids are never masked exactly, and the outline of a mask must not become part of an identity.
    slip = error / RADIUS * (normal(images, 3) * (y - SIDE / 2) + normal(images, 2) * (x - SIDE / 2))
    masks = bank.masks[indices, None].float()
    mask = sample(masks, x, y + slip * depth[:, :, ::2], outside="zeros")
    return torch.cat([strip, (mask > 0.5).float()], 1)


def relit(strips: Tensor, strength: Tensor) -> Tensor:
    """Strips under another light, with noise, glints that the mask missed, and more hidden."""
    image, mask = strips.split(1, 1)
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
    return torch.cat([(image + spots).clamp(0, 1), mask * ~hidden], 1)


def _side(radius: float) -> int:
    """Of an aligned image with about this iris radius; few sides, so that the GPU plans for few shapes."""
    return min(round(1.12 ** round(math.log(radius * SIDE / RADIUS, 1.12))), SIDE)
