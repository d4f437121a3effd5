"""Random views of labelled eyes, as other cameras and other days would have given them."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.training.camera import blurred, chance, compressed, field, log_uniform, noisy, normal, uniform
from iristools.training.examples import TrainingSet, radius_at, sample


@dataclass(frozen=True)
class Scene:
    """Every field is (n, 1, rows, columns). The three labels are soft at their edges."""

    image: Tensor
    pupil: Tensor  # the whole disc, hidden or not
    iris: Tensor
    visible: Tensor
    x: Tensor  # in iris radii from the iris's centre, along the eye's own axes
    y: Tensor
    framed: Tensor  # 1 within the source image, falling to 0 where it has ended


def view(
    examples: TrainingSet, indices: Tensor, shape: tuple[int, int], at: tuple[Tensor, Tensor], radius: Tensor
) -> Scene:
    """Views with the iris at the given x and y, of the given radius, rolled, mirrored, tilted and cut."""
    circles, like = examples.circles[indices], radius
    centre_x, centre_y, source_r = (circles[:, 1, index, None, None, None] for index in range(3))
    across = (torch.arange(shape[1], device=like.device) - at[0]) / radius
    down = (torch.arange(shape[0], device=like.device)[:, None] - at[1]) / radius
    roll = normal(like, 0.12) + uniform(like, -math.pi, math.pi) * chance(like, 0.04)
    squeeze, shear = (normal(like, 0.11) * chance(like, 0.35)).exp(), normal(like, 0.12) * chance(like, 0.25)
    x = (across * roll.cos() - down * roll.sin()) * squeeze * (1 - 2 * chance(like, 0.5).float())
    y = (across * roll.sin() + down * roll.cos()) / squeeze + shear * x
    source = centre_x + source_r * x, centre_y + source_r * y

    # The frame may end anywhere beyond the pupil; the border is then repeated, as it is when segmenting.
    held, beyond = [], torch.zeros_like(x)
    for axis, (position, centre) in enumerate(zip(source, (centre_x, centre_y), strict=True)):
        first, last = (centre + s * source_r * (uniform(like, 0.55, 1.3) + 99 * chance(like, 0.88)) for s in (-1, 1))
        held.append(
            position.clamp(first.clamp(min=0), last.minimum(examples.sizes[indices, axis, None, None, None] - 1))
        )
        beyond = beyond.maximum((held[-1] - position).abs())
    step = source_r / radius
    layers = torch.cat([examples.pixels(indices), examples.masks[indices, None].float()], 1)
    seen = sample(layers, *held)
    for level in (1, 2, 3):  # read from a smaller copy where the view shrinks much
        layers = F.avg_pool2d(layers, 2)
        seen = torch.where(step > 0.8 * 2**level, sample(layers, *held, side=examples.images.shape[-1]), seen)

    def disc(circle: Tensor) -> Tensor:
        right, below = (source[axis] - circle[:, axis, None, None, None] for axis in (0, 1))
        inward = radius_at(circle, torch.atan2(below, right)) - torch.hypot(right, below)
        return (inward / step + 0.5).clamp(0, 1) * examples.has_iris[indices, None, None, None]

    framed = (1 - beyond / source_r / uniform(like, 0.02, 0.6)).clamp(0, 1)
    return Scene(seen[:, :1], disc(circles[:, 0]), disc(circles[:, 1]), seen[:, 1:] * (beyond < step), x, y, framed)


def spoiled(scene: Scene, radius: Tensor) -> Scene:
    """Most scenes with another pigment, lids, reflections and light, through a worse camera."""
    untouched = scene
    for change in (_pigment, _faint_limbus, _lids, _glints, _glasses):
        scene = change(scene)
    image, like = scene.image.clamp(1e-3, 1), radius
    image = image ** normal(like, 0.35).exp() * (field(image, 3) * uniform(like, -0.15, 0.4).clamp(0)).exp()
    image = image * log_uniform(like, 0.2, 1.5) ** chance(like, 0.6) + uniform(like, -0.1, 0.3) * chance(like, 0.4)
    image = (image * log_uniform(like, 1.2, 2.2) ** chance(like, 0.12)).clamp(0, 1)  # overexposed
    for shrink in (2, 3):  # an iris that had few pixels from the start
        coarse = F.interpolate(F.avg_pool2d(image, shrink), image.shape[2:], mode="bilinear")
        image = torch.where(chance(like, 0.1) & (radius > 9 * shrink), coarse, image)
    blur = (radius / 34 * uniform(like, 0, most) * chance(like, 0.2) for most in (2, 3, 6))
    contrast = image.std((2, 3), keepdim=True) / 0.2
    image = noisy(blurred(image, *blur), contrast * 20 * uniform(like, 0, 1) ** 3)
    spared = chance(like, 0.2)
    return replace(
        scene,
        image=torch.where(spared, untouched.image, compressed(image, 0.15, 30)),
        visible=torch.where(spared, untouched.visible, scene.visible),
    )


def _pigment(scene: Scene) -> Scene:
    """Darker and brighter irises; grey, bright and glintless pupils."""
    image = scene.image
    opening = F.max_pool2d(scene.visible, 3, 1, 1) * scene.iris
    level = (image * scene.visible).sum((2, 3), True) / (scene.visible.sum((2, 3), True) + 1)
    gain = log_uniform(image, 0.45, 1.35) ** chance(image, 0.35)
    dark = scene.pupil * (image < 0.5 * level + 0.05).float()
    hole = torch.where(dark.sum((2, 3), True) > 0.8 * scene.pupil.sum((2, 3), True), scene.pupil, dark)
    image = image * (1 + (gain - 1) * F.avg_pool2d(opening, 3, 1, 1))
    grey = gain * level * (uniform(image, 0.05, 0.75) + 1.4 * chance(image, 0.06))
    repainted = torch.where(chance(image, 0.5), grey, image.maximum(grey))
    return replace(scene, image=torch.lerp(image, repainted, hole * chance(image, 0.35)))


def _faint_limbus(scene: Scene) -> Scene:
    """A sclera hardly brighter than the iris, as at the longer wavelengths of eye trackers."""
    image, distance = scene.image, torch.hypot(scene.x, scene.y)
    level = (image * scene.visible).sum((2, 3), True) / (scene.visible.sum((2, 3), True) + 1)
    outer = (4 * distance - 2.4).clamp(0, 1) * (1 - scene.pupil) * (image > 0.7 * level)  # lashes stay dark
    fading = uniform(image, 0.4, 0.92) * chance(image, 0.3) * outer * (level > 0)
    return replace(scene, image=image + fading * (level - blurred(image, *(level * 0 + s for s in (1, 0, 0)))))


def _lids(scene: Scene) -> Scene:
    """An upper lid that has come down, or a lower one that has come up, with lashes."""
    like = scene.image
    y = scene.y * (1 - 2 * chance(like, 0.25).float())
    edge = uniform(like, -0.8, 0.3) + chance(like, 0.2) - 9 * chance(like, 0.85)
    depth = y - edge - uniform(like, -0.05, 0.3) * (scene.x - normal(like, 0.3)).clamp(-3, 3) ** 2
    near = (3 - torch.hypot(scene.x, scene.y) * 1.3).clamp(0, 1)
    cover = (0.5 - depth * 25).clamp(0, 1) * near
    skin = like.mean((2, 3), True) * uniform(like, 0.9, 1.6) * (1 + 0.06 * field(like, 8) + 0.03 * field(like, 40))
    lengths = uniform(like, 0, 0.35) * field(like, 3, 60).clamp(0, 1.5) + uniform(like, 0, 0.06)
    lashes = (depth * 25 + 2).clamp(0, 1) * ((lengths - depth) * 15).clamp(0, 1) * near
    image = torch.lerp(like, skin, cover) * (1 - lashes * uniform(like, 0.3, 0.9))
    return replace(scene, image=image, visible=scene.visible * (1 - cover) * (1 - lashes))


def _glints(scene: Scene) -> Scene:
    """Up to eight reflections, scattered or in a ring."""
    like = scene.image
    order = torch.arange(8, device=like.device)[:, None, None]
    turn = order * (math.pi / 4) + uniform(like, 0, math.pi)
    ring, spread = uniform(like, 0.08, 0.45), 0.45 * chance(like, 0.75)
    x, y = (normal(like, 0.12) + ring * wave + spread * torch.randn_like(turn) for wave in (turn.cos(), turn.sin()))
    distance = torch.hypot((scene.x - x) * normal(like, 0.25).exp(), scene.y - y) + 99 * (order > uniform(like, -9, 9))
    glow = (2 - distance.amin(1, True) / log_uniform(like, 0.015, 0.08)).clamp(0, 1)
    return replace(scene, image=torch.lerp(like, like.new_ones(()), glow), visible=scene.visible * (1 - glow))


def _glasses(scene: Scene) -> Scene:
    """A rim, and a lens's broad reflection."""
    like, worn = scene.image, chance(scene.image, 0.15)
    distance = torch.hypot((scene.x - normal(like, 0.5)) / 1.6, scene.y - normal(like, 0.4))
    rim = ((uniform(like, 0.05, 0.2) - (distance - uniform(like, 1.3, 3)).abs()) * 20).clamp(0, 1) * worn
    distance = torch.hypot((scene.x - normal(like, 1)) * normal(like, 0.4).exp(), scene.y - normal(like, 1))
    glare = ((uniform(like, 0.1, 0.5) - distance) * uniform(like, 3, 20)).clamp(0, 1) * worn * uniform(like, 0.2, 2)
    image = torch.lerp(like, uniform(like, 0, 0.6), rim) + glare
    return replace(scene, image=image, visible=scene.visible * (1 - rim) * (glare < 0.35))
