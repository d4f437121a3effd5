"""Faults of a camera or a scene that different eyes have in common, which makes them the hardest impostors.

Each takes aligned eyes (n, 1, 231, 231) and draws its numbers once for all of them. Posterisation, meshes, lettering
and blocks are left out on purpose, so that there are unseen defects to test on.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from iristools.training.camera import between, blurred, field, normal, rounded, uniform


class Spoilt(NamedTuple):
    images: Tensor
    hidden: Tensor | float = 0  # from 0 to 1, where no iris is left to see
    masked: Tensor | float = 0  # what a segmenter would mask
    recognisable: bool = True


def with_shared_defect(images: Tensor) -> Spoilt:
    """The eyes with one defect drawn at random. They lie a little differently in the frame, as real ones do."""
    span = torch.linspace(-1.09, 1.09, images.shape[-1], device=images.device)  # in iris radii
    slack = between(0, 1) ** 2 * 0.2
    x, y = torch.broadcast_tensors(span + normal(images, slack), span[:, None] + normal(images, slack))
    spoilt = DEFECTS[int(between(0, len(DEFECTS)))](images, x, y)
    return spoilt._replace(images=rounded(spoilt.images))


def _log_between(low: float, high: float) -> float:
    return math.exp(between(math.log(low), math.log(high)))


def _direction() -> float:
    """Sensors' faults mostly follow their rows or columns."""
    return (0, math.pi / 2, math.pi / 2, between(0, math.pi))[int(between(0, 4))]


def _along(x: Tensor, y: Tensor, direction: float) -> Tensor:
    return x * math.cos(direction) + y * math.sin(direction)


def _stripes(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    phase = uniform(images, 0, 2 * math.pi) * (between(0, 1) < 0.5)
    wave = torch.sin(_along(x, y, _direction()) * (2 * math.pi / _log_between(0.04, 0.45)) + phase)
    wave = (wave * _log_between(1, 5)).clamp(-1, 1) if between(0, 1) < 0.3 else wave
    return Spoilt(images + _log_between(2, 14) / 255 * wave)


def _pattern(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    """Dirt, the room's reflection, or the sensor's own pattern, at any scale."""
    pattern = field(images[:1], *(int(_log_between(4, 90)) for _ in "yx"))
    spots = between(0, 1) < 0.5
    pattern = 4 * (pattern - between(0.8, 1.8)).clamp(0) * (1 if between(0, 1) < 0.5 else -1) if spots else pattern
    return Spoilt(images + _log_between(2, 8) / 255 * pattern)


def _glare(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    turn, distance, width = between(0, 2 * math.pi), between(0.3, 1), _log_between(0.08, 0.5)
    across, down = x - distance * math.cos(turn), (y - distance * math.sin(turn)) * _log_between(0.6, 1.6)
    glow = _log_between(0.2, 1.3) * torch.exp(-((across**2 + down**2) / (2 * width**2)).clamp(max=20))
    burnt = (images + glow > 1).float()
    return Spoilt(images + glow, burnt, (glow > uniform(images, 0.15, 0.9)).float())


def _motion(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    length, none = _log_between(10, 55) * uniform(images, 0.9, 1.1), images.new_zeros(())
    return Spoilt(blurred(images, none, none, length, angle=_direction()), recognisable=bool(length.mean() < 25))


def _exposure(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    exposed = images * (_log_between(1.4, 2.8) if between(0, 1) < 0.8 else _log_between(0.08, 0.3))
    burnt = (exposed > 1).float()
    return Spoilt(exposed, burnt, burnt * (between(0, 1) < 0.4))


def _negative(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    return Spoilt(1 - images, recognisable=False)


def _lid(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    """One that the mask misses, with its lashes."""
    depth = y * (1 if between(0, 1) < 0.7 else -1) - between(-0.8, 0) - between(0, 0.3) * x**2
    cover = (0.5 - depth * _log_between(8, 40)).clamp(0, 1)
    skin = images.mean((2, 3), True) * between(1, 1.6) * (1 + 0.05 * field(images, 8) + 0.02 * field(images, 50))
    lengths = between(0, 0.35) * field(images, 3, 70).clamp(0, 1.5) + between(0, 0.08)
    lashes = (depth * 25 + 2).clamp(0, 1) * ((lengths - depth) * 15).clamp(0, 1)
    return Spoilt(torch.lerp(images, skin, cover) * (1 - between(0.2, 0.8) * lashes), cover.maximum(lashes))


def _bar(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    """A rim or a hair, which hides; or a shadow, which does not."""
    place = _along(x, y, between(0, 2 * math.pi)) - between(0.2, 0.8) + between(-0.3, 0.3) * (x**2 + y**2)
    if between(0, 1) < 0.4:
        return Spoilt(images * (1 - between(0.15, 0.6) * (0.5 + place * _log_between(4, 40)).clamp(0, 1)))
    bar = (0.5 + (_log_between(0.01, 0.15) - place.abs()) * _log_between(15, 80)).clamp(0, 1)
    return Spoilt(torch.lerp(images, images.new_tensor(between(0, 1) ** 2), bar), bar)


def _no_texture(images: Tensor, x: Tensor, y: Tensor) -> Spoilt:
    """A drawn disc: rings, shading and noise, and nothing of the eye."""
    radius = torch.hypot(x, y)
    pupil, limbus = ((0.5 + (radius - edge) * _log_between(8, 80)).clamp(0, 1) for edge in (between(0.2, 0.5), 0.98))
    disc = between(0.2, 0.6) * pupil * (1 + between(-0.3, 0.3) * radius + between(-0.1, 0.1) * y) + 0.3 * limbus
    noise = between(-2, 5) / 255
    return Spoilt(disc + max(noise, 0) * torch.randn_like(images), 1, recognisable=False)


# Faint patterns are the hardest to learn, and so come more often.
DEFECTS: list[Callable[[Tensor, Tensor, Tensor], Spoilt]] = [
    *(_stripes, _stripes, _stripes, _pattern, _glare, _glare, _motion, _motion, _exposure, _exposure),
    *(_negative, _lid, _lid, _bar, _no_texture),
]
