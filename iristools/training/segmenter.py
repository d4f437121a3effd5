"""Training the two networks that find irises: the locator on whole frames, the outliner on close views."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.resize import resize_mask
from iristools.segmentation import locate, outline
from iristools.segmentation.segment import MIN_VISIBLE
from iristools.training.camera import between, chance, field, log_uniform, normal, uniform
from iristools.training.examples import Example, TrainingSet
from iristools.training.scenes import Scene, spoiled, view
from iristools.training.task import Forward, TrainingTask

LARGEST = 256  # side to which images are shrunk


class SegmenterTask(TrainingTask):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        "locator": {
            "architecture": "UNet",
            "arguments": {"widths": (16, 32, 48, 64, 64), "outputs": 4, "stride": 4},
        },
        "outliner": {
            "architecture": "UNet",
            "arguments": {"widths": (32, 48, 64, 96), "outputs": 4, "stride": 1},
        },
    }
    batch = 192
    learning_rate = 4e-3
    weight_decay = 0.03
    quantized = True

    @staticmethod
    def prepare(example: Example) -> Example:
        scale = LARGEST / max(example.image.shape)
        if scale >= 1:
            return example
        image = locate.shrunk(example.image, scale)
        geometry = example.geometry and example.geometry.resized(example.image.shape, image.shape)
        return replace(example, image=image, mask=resize_mask(example.mask, image.shape), geometry=geometry)

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        indices = examples.draw(self.batch)
        return (_locator_loss if self.part == "locator" else _outliner_loss)(forward, examples, indices)


def _locator_loss(forward: Forward, examples: TrainingSet, indices: Tensor) -> Tensor:
    shape = [(96, 128), (128, 128), (128, 96)][int(between(0, 2.3))]
    radius = log_uniform(indices, 4.2, 80)
    too_close = chance(radius, 0.05)  # what the finer searches see of a large eye
    radius = torch.where(too_close, log_uniform(radius, 110, 300), radius)
    at_x, at_y = (side / 2 + uniform(radius, -1, 1) * (side / 2 - 0.4 * radius).abs() for side in shape[::-1])
    scene = view(examples, indices, shape, (at_x, at_y), radius)
    elsewhere = view(
        examples, examples.draw(len(indices), ~examples.has_iris), shape, (at_x, at_y), log_uniform(radius, 20, 90)
    )
    backdrop = torch.where(
        chance(radius, 0.5) & ~examples.has_iris.all(), elsewhere.image, 0.5 + 0.1 * field(scene.image, 6)
    )
    pasted = torch.lerp(backdrop, scene.image, scene.framed)
    scene = spoiled(replace(scene, image=torch.where(chance(radius, 0.7), pasted, scene.image)), radius.clamp(max=34))

    logit, right, down, log_radius = forward(scene.image).split(1, 1)
    y, x = ((torch.arange(side, device=radius.device) + 0.5) * locate.STRIDE - 0.5 for side in logit.shape[2:])
    to_x, to_y = at_x - x, at_y - y[:, None]
    heat = torch.exp(-(to_x**2 + to_y**2) / (2 * (0.25 * radius).clamp(min=3) ** 2)) * _is_open(scene) * ~too_close
    share = heat / (heat.sum((2, 3), True) + 1e-3)  # so that small irises count as much as large ones
    missed = F.binary_cross_entropy_with_logits(logit, heat, reduction="none") * (logit.sigmoid() - heat).abs()
    misplaced = (right - to_x / radius).abs() + (down - to_y / radius).abs()
    misplaced = misplaced + (log_radius - (radius / (locate.SIDE / 8)).log()).abs()
    return (missed * (0.15 + 2 * share) + 2 * misplaced * share).sum() / len(indices)


def _outliner_loss(forward: Forward, examples: TrainingSet, indices: Tensor) -> Tensor:
    radius = outline.RADIUS * normal(indices, 0.08).exp()
    astray = chance(radius, 0.1)  # a false proposal: some small thing near an eye
    radius = torch.where(astray, radius * log_uniform(radius, 3, 10), radius)
    at_x, at_y = ((outline.SIDE - 1) / 2 + radius * normal(radius, 0.07 + 0.8 * astray) for _ in "xy")
    scene = view(examples, indices, (outline.SIDE, outline.SIDE), (at_x, at_y), radius)
    framed = scene.framed > 0.99
    scene = replace(scene, image=scene.image * (framed | chance(radius, 0.85)))
    scene = spoiled(scene, radius.clamp(max=outline.RADIUS))

    is_open = (_is_open(scene) & ~astray).float()
    targets = torch.cat([scene.pupil, scene.iris, scene.visible * ~astray, is_open.expand_as(scene.iris)], 1)
    errors = F.binary_cross_entropy_with_logits(forward(scene.image), targets, reduction="none").mean((2, 3), True)
    pupil, iris, visible, presence = errors.split(1, 1)
    return 10 * (is_open * (3 * pupil + 1.5 * iris) + (0.2 + is_open) * visible + 0.15 * presence).mean()


def _is_open(scene: Scene) -> Tensor:
    return scene.visible.sum((2, 3), True) > MIN_VISIBLE * (scene.iris - scene.pupil).sum((2, 3), True) + 1
