"""Training our super-resolution networks, on clean images of known origin and on poor ones of none."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.alignment import SIDE
from iristools.superres.net import FACTORS
from iristools.training import course
from iristools.training.bank import Bank, Example
from iristools.training.camera import between, chance, photographed, resized, rounded, uniform
from iristools.training.srcnn import central, negative_psnr

SIZES = {2: (64, 4), 4: (48, 6), 8: (64, 9), 16: (64, 9)}  # width and blocks
SMALL_SIDES = {2: 55, 4: 40, 8: 29, 16: 15}  # of the training crops, where the large ones fit
CLEAN = {2: 0.68, 4: 0.55, 8: 0.55, 16: 0.55}  # the share of clean bicubic crops, so named to the network
BATCHES = {2: 128, 4: 96, 8: 96, 16: 128}


class Course(course.Course):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        f"x{scale}": {
            "architecture": "Restorer",
            "arguments": {"scale": scale, "width": width, "blocks": blocks},
        }
        for scale, (width, blocks) in SIZES.items()
    }
    kinds = ("eyes", "images")
    least_side = SIDE
    learning_rate = 1.2e-3
    weight_decay = 0.05
    measure = "−PSNR"

    def __init__(self, part: str, network: torch.nn.Module, device: str) -> None:
        self.scale = int(part[1:])
        self.batch = BATCHES[self.scale]
        super().__init__(part, network, device)

    @staticmethod
    def prepare(example: Example) -> Example:
        return central(example)

    def loss(self, forward: course.Forward, bank: Bank, done: float) -> Tensor:
        small_side, side = self._sides()
        sharp, indices, corners = bank.crops(self.batch, side)
        pupil = (bank.circles[indices, 0, :2] - corners)[..., None, None]
        flipped = chance(sharp, 0.5)
        sharp = torch.where(flipped, sharp.flip(3), sharp)
        pupil[:, :1] = torch.where(flipped, side - 1 - pupil[:, :1], pupil[:, :1])
        relit = chance(sharp, 0.3)
        sharp = rounded(sharp ** (uniform(sharp, -0.3, 0.3) * relit).exp() * (1 + uniform(sharp, -0.4, 0.1) * relit))

        lot = uniform(sharp, 0, 1)
        bicubic, bilinear = lot < CLEAN[self.scale], lot > 0.92
        small = photographed(sharp, small_side, chance(sharp, 0.8).float())
        truthful = chance(sharp, 0.985)  # an image may have been spoiled since its manifest was written
        small = torch.where(bicubic & truthful, rounded(resized(sharp, small_side)), small)
        small = torch.where(bilinear & truthful, rounded(resized(sharp, small_side, "bilinear")), small)

        shrink = small_side / side
        error = 0.3 * torch.randn_like(pupil) * ~(bicubic | bilinear)  # of circles found in the small image
        place = (pupil + 0.5) * shrink - 0.5 + error, bank.circles[indices, 1, 2, None, None, None] * shrink
        located = bank.has_iris[indices, None, None, None] & chance(sharp, 0.85)
        return negative_psnr(restored(forward, self.scale, small, side, (bicubic, bilinear, located), *place), sharp)

    def _sides(self) -> tuple[int, int]:
        """Of the small and the large crops: mostly at the network's own factor, else anywhere in its range."""
        small = SMALL_SIDES[self.scale]
        if between(0, 1) < 0.6:
            return small, min(small * self.scale + int(between(0, 3)), SIDE)
        factor = math.exp(between(*map(math.log, FACTORS[self.scale])))
        if small * factor > SIDE:
            small = int(SIDE / FACTORS[self.scale][1])
        return small, round(small * factor)


def restored(
    forward: course.Forward,
    scale: int,
    small: Tensor,
    side: int,
    known: tuple[Tensor, Tensor, Tensor],
    pupil: Tensor,
    radius: Tensor,
) -> Tensor:
    """`superres.net.enlarge` for a batch. `known` flags clean bicubic, clean bilinear, and a located iris."""
    count = small.shape[-1]
    pixels = torch.arange(count, device=small.device)
    x, y = ((p - pupil[:, axis, None]) / radius for axis, p in enumerate((pixels, pixels[:, None])))
    stretch = torch.full_like(radius, math.log2(side / count / scale))
    planes = (
        small,
        stretch,
        *(flag.float() for flag in known),
        x.clamp(-2, 2) * known[2],
        y.clamp(-2, 2) * known[2],
    )
    padding = [0, (2 - count % 2) * (scale == 2)] * 2
    detail = forward(F.pad(torch.cat(torch.broadcast_tensors(*planes), 1), padding, "replicate"))
    detail = detail[..., : count * scale, : count * scale]
    return resized(small, side) + resized(detail, side)
