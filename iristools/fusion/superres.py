"""Multi-frame super-resolution: one enlarged eye from the small frames of a sequence, in the pose of the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import cv2
import numpy as np

from iristools.fusion.method import BATCH, Fusion
from iristools.fusion.motion import Grid, Motions, register
from iristools.fusion.stack import Stack, doubled, enlarged_mean, halved, planes_of, read, stacked
from iristools.geometry import Circle, Eye, Geometry, Shape, fit_contour
from iristools.limits import check_pixels
from iristools.model import Model
from iristools.resize import resize, to_uint8
from iristools.segmentation.screening import frame_measures
from iristools.superres.sizing import eye_region, target_shape
from iristools.superres.tiling import tiled

MASKED = 0.1  # how much a pixel counts that its frame masks, against one that shows iris
# Up to this iris radius every frame of a batch is used. Larger irises take the best frames that hold as many pixels,
# since further ones add next to nothing, but never fewer than it takes to outvote a blink and quieten the noise.
SMALL, FEWEST = 25, 8
MARGIN = 16  # pixels that the network looks
ANGLES = (np.arange(32) + 0.5) * (2 * np.pi / 32)


@dataclass(frozen=True)
class StackedEye:
    stack: Stack
    visible: np.ndarray  # on the doubled grid, the share of the frames that show iris
    geometry: Geometry  # the frames' mean, in the reference's pixels
    shape: Shape  # that the result is to have
    merit: float  # of the reference
    reference: int  # its place in its batch
    frames: int


@dataclass(frozen=True, kw_only=True)
class MultiFrame(Fusion):
    """`model` is a `burst`. The result has `shape`, or else is as large as `enlarge` would make it."""

    takes: ClassVar[str] = "eyes"
    model: Model
    size: int | None = None
    factor: float | None = None
    shape: Shape | None = None

    def merge(self, frames: Sequence[Eye]) -> StackedEye:
        merits = np.array([_merit(frame) for frame in frames])
        radius = frames[int(merits.argmax())].supported_r
        enough = max(math.ceil(BATCH * (SMALL / radius) ** 2), FEWEST)
        chosen = sorted(np.argsort(-merits, kind="stable")[:enough].tolist())
        frames, best = [frames[index] for index in chosen], int(merits[chosen].argmax())
        reference, shape = self._planned(frames[best])
        frames = [*frames[:best], reference, *frames[best + 1 :]]
        grid, motions = _registered(reference, frames)
        places = grid.places(motions)
        masks = np.array([_mask_at(frame, xy) for frame, xy in zip(frames, halved(places), strict=True)])
        visible = masks.mean(axis=0)
        # Masks differ along their edges by chance, so only where a frame hides much that others show does it lose.
        hidden = np.array([cv2.erode(layer, None) for layer in (visible - masks).clip(0, 0.5)])  # type: ignore[call-overload]
        stack = stacked([frame.image for frame in frames], places, 1 - 2 * (1 - MASKED) * hidden)
        geometry = _mean_geometry(reference, frames, motions, np.ones(len(frames)))
        return StackedEye(stack, doubled(visible), geometry, shape, merits.max(), chosen[best], len(frames))

    def pool(self, merged: Sequence[StackedEye]) -> StackedEye:
        best = max(range(len(merged)), key=lambda index: merged[index].merit)
        eyes = [Eye(to_uint8(halved(part.stack.fine)), part.visible > 0.5, part.geometry) for part in merged]
        grid, motions = _registered(eyes[best], eyes)
        places, counts = grid.places(motions), np.array([part.frames for part in merged], "f4")

        def gathered(layers: Sequence[np.ndarray], how: int = cv2.INTER_LINEAR) -> np.ndarray:
            """Layers on the doubled grids of the parts, on that of the best."""
            return np.stack([read(layer, 2 * xy + 0.5, how) for layer, xy in zip(layers, places, strict=True)])

        weights, variance, repetition = (
            gathered([doubled(getattr(part.stack, name)) for part in merged])
            for name in ("weight", "variance", "repetition")
        )
        fine = gathered([part.stack.fine for part in merged], cv2.INTER_CUBIC)
        shares = _agreeing(fine, weights, best)
        fine, variance, repetition = (np.average(x, axis=0, weights=shares) for x in (fine, variance, repetition))
        # So many frames have lain everywhere against the grid.
        stack = Stack(
            fine, halved(shares.sum(axis=0)), halved(variance), halved(repetition), 0 * merged[best].stack.phases
        )
        return replace(
            merged[best],
            stack=stack,
            visible=np.average(gathered([part.visible for part in merged]), axis=0, weights=counts),
            geometry=_mean_geometry(eyes[best], eyes, motions, counts),
            frames=int(counts.sum()),
        )

    def finish(self, merged: StackedEye) -> Eye:
        detail = tiled(partial(self.model.run, "burst"), planes_of(merged.stack), MARGIN)
        image = to_uint8(resize(enlarged_mean(merged.stack) + 255 * detail, merged.shape))
        visible = cv2.resize(merged.visible, merged.shape[::-1], interpolation=cv2.INTER_LINEAR) > 0.5
        return Eye(image, visible, merged.geometry.resized(merged.stack.weight.shape, merged.shape))

    def _planned(self, eye: Eye) -> tuple[Eye, Shape]:
        if not (self.shape or self.size or self.factor):
            return eye_region(eye)
        check_pixels(shape := self.shape or target_shape(eye.image.shape, self.size, self.factor))
        return eye, max(shape, eye.image.shape)


def _merit(eye: Eye) -> float:
    """A good reference is sharp, open, near, and seen from the front."""
    slant = float(np.hypot(*(eye.geometry.iris.shape[:2] or (0, 0))))
    return frame_measures(eye)[1] ** 0.25 * float(eye.mask.mean()) * eye.image.size * (1 - 4 * slant)


def _registered(reference: Eye, frames: Sequence[Eye]) -> tuple[Grid, Motions]:
    rows, columns = reference.image.shape
    return Grid(reference, (2 * rows, 2 * columns)), register(reference, frames)


def _mask_at(eye: Eye, places: np.ndarray) -> np.ndarray:
    mask = cv2.resize(eye.mask.astype("f4"), eye.image.shape[::-1], interpolation=cv2.INTER_AREA)
    return read(mask, places)


def _agreeing(fine: np.ndarray, weights: np.ndarray, best: int) -> np.ndarray:
    """The weights of merged batches, less where one shows something else than the best does, as after a glance."""
    differences = fine - fine[best]
    misfit = np.stack([cv2.GaussianBlur((d - np.median(d)) ** 2, (0, 0), 3) for d in differences])
    usual = np.median(np.delete(misfit, best, axis=0)[:, ::4, ::4]) + 0.1
    return weights / (1 + (misfit / (8 * usual)) ** 2) + 1e-9


def _mean_geometry(reference: Eye, frames: Sequence[Eye], motions: Motions, weights: np.ndarray) -> Geometry:
    """Every frame's boundaries, carried back to the reference: their mean is truer than any one of them."""
    pupil, iris = reference.geometry.pupil, reference.geometry.iris
    boundaries: list[Circle] = []
    for name in ("pupil", "iris"):
        points = np.array([getattr(frame.geometry, name).points(ANGLES) for frame in frames])
        u, v = motions.undone(points, on_pupil=name == "pupil").swapaxes(0, 1).reshape(2, -1)
        x, y = pupil.x + iris.r * u, pupil.y + iris.r * v
        harmonics = max(len(getattr(reference.geometry, name).shape) // 2, 1)
        boundaries.append(fit_contour(x, y, (weights / weights.mean()).repeat(len(ANGLES)), count=harmonics))
    return Geometry(*boundaries)
