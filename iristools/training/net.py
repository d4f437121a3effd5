"""Training our super-resolution networks, on clean images of known origin and on poor ones of none."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.alignment import SIDE
from iristools.superres.net import FACTORS
from iristools.training.camera import between, chance, resized, rounded, through_camera, uniform
from iristools.training.examples import Example, TrainingSet
from iristools.training.pictures import cropped, joined, varied
from iristools.training.srcnn import central, negative_psnr
from iristools.training.task import Forward, TrainingTask

SIZES = {2: (64, 4), 4: (48, 6), 8: (64, 9), 16: (64, 9)}  # width and blocks
SMALL_SIDES = {2: 55, 4: 40, 8: 29, 16: 15}  # of the training crops, where the large ones fit
# The share of a batch that follows the paper protocol: aligned eyes, shrunk cleanly by a kernel that is named.
PROTOCOL = {2: 0.45, 4: 0.25, 8: 0.25, 16: 0.25}
BATCHES = {2: 128, 4: 96, 8: 96, 16: 128}


class NetTask(TrainingTask):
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
    quantized = True
    measure = "−PSNR"

    def __init__(self, part: str, network: torch.nn.Module, device: str) -> None:
        self.scale = int(part[1:])
        self.batch = BATCHES[self.scale]
        super().__init__(part, network, device)

    @staticmethod
    def prepare(example: Example) -> Example:
        return central(example)

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        small_side, side = self._sides()
        count = round(PROTOCOL[self.scale] * self.batch)
        aligned = cropped(examples, count, side, among=(examples.sizes == SIDE).all(1))
        sharp = joined(aligned, varied(examples, self.batch - count, side))
        image = sharp.image
        protocol = torch.arange(self.batch, device=image.device)[:, None, None, None] < count

        lot = uniform(image, 0, 1)
        bicubic, bilinear = protocol | (lot < 0.1), ~protocol & (lot > 0.95)
        small = through_camera(image, small_side, chance(image, 0.65).float())
        truthful = chance(image, 0.985)  # an image may have been spoiled since its manifest was written
        small = torch.where(bicubic & truthful, rounded(resized(image, small_side)), small)
        small = torch.where(bilinear & truthful, rounded(resized(image, small_side, "bilinear")), small)

        shrink = small_side / side
        error = 0.3 * torch.randn_like(sharp.pupil) * ~(bicubic | bilinear)  # of circles found in the small image
        place = (sharp.pupil + 0.5) * shrink - 0.5 + error, sharp.radius * shrink
        located = sharp.has_iris & (protocol | chance(image, 0.5))
        estimate = restored(forward, self.scale, small, side, (bicubic, bilinear, located), *place)
        # Glints and lashes hold most of an image's error, but recognition reads only the iris.
        iris = torch.where(protocol, 1, sharp.mask + 1e-3)
        return (negative_psnr(estimate, image) + negative_psnr(estimate, image, iris)) / 2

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
    forward: Forward,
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
