"""Registering the frames of an eye to a fraction of a pixel: the head moves, the iris apart from it, and the pupil."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from iristools.geometry import Eye, Geometry, Shape
from iristools.resize import resize_mask, scaled_shape

LEVELS = ((20, 4), (56, 2))  # the iris radii in pixels at which frames are compared, and the steps at each
SMOOTHING = 0.7  # pixels, against noise and aliasing
LIGHT = 0.25  # iris radii each way; what varies more slowly is light
# How far each mode is expected to go, in iris radii: six of an affine map, two for the lids against the iris, the
# pupil's breathing, and the iris's torsion. Where the pixels say little, a mode stays where the circles put it.
SPREADS = np.array([0.1, 0.1, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.03, 0.02])
BREATHING = 8
HALF_PIXEL = np.array([0, 0, 0.5])  # added to an affine map, counts from the corner of the image
SAMPLED = 7  # one pixel in so many gives the median misfit
OUTLIER = 3.0  # times the median misfit, at which a pixel counts half
SLACK = 0.3  # pixels by which an edge may be off before it looks like an outlier


class Motions(NamedTuple):
    """From the reference's pixels to each frame's: the modes bend the reference, and an affine map does the rest."""

    affine: np.ndarray  # (frames, 2, 3), from iris radii around the reference's pupil
    modes: np.ndarray  # (frames, modes): how far each has gone

    def undone(self, points: np.ndarray, *, on_pupil: bool) -> np.ndarray:
        """Points (frames, x and y, n) on one of the boundaries, in iris radii around the reference's pupil."""
        bent = np.linalg.inv(self.affine[..., :2]) @ (points - self.affine[..., 2:])
        straight = np.linalg.inv(np.eye(2) + self.modes[:, 2:6].reshape(-1, 2, 2)) @ (bent - self.modes[:, :2, None])
        distance = np.linalg.norm(straight, axis=1, keepdims=True)
        return straight * (1 - on_pupil * self.modes[:, BREATHING, None, None] / distance)


class Grid:
    """Points that cover the reference frame at some shape, and how each mode moves them."""

    def __init__(self, reference: Eye, shape: Shape) -> None:
        pupil, iris = reference.geometry.pupil, reference.geometry.iris
        y, x = (
            (np.arange(n, dtype="f4") + 0.5) * (side / n) - 0.5
            for n, side in zip(shape, reference.image.shape, strict=True)
        )
        u, v = np.broadcast_arrays((x - pupil.x) / iris.r, (y[:, None] - pupil.y) / iris.r)
        distance, inner = np.hypot(u, v) + 1e-6, pupil.r / iris.r
        opening = resize_mask(reference.mask, shape) | (distance < inner + 0.05)
        inside = cv2.GaussianBlur(opening.astype("f4"), (0, 0), 0.06 * iris.r * shape[1] / reference.image.shape[1])
        inside = np.minimum(2 * inside, 1)
        swell = inside * np.interp(distance, (0, inner, 1), (0, 1, 0)).astype("f4") / distance
        zero, one = 0 * u, 0 * u + 1
        modes = [(one, zero), (zero, one), (u, zero), (v, zero), (zero, u), (zero, v)]
        modes += [(1 - inside, zero), (zero, 1 - inside), (swell * u, swell * v), (-inside * v, inside * u)]
        self.shape, self.modes = shape, np.array(modes, "f4").reshape(len(modes), 2, -1)
        self._basis = np.concatenate([*self.modes, np.array([u, v, one], "f4").reshape(3, -1)])

    def places(self, motions: Motions) -> np.ndarray:
        """Where the points lie in each frame: float32 (frames, x and y, rows, columns)."""
        bending = motions.modes[:, None, :, None] * motions.affine[:, :, None, :2]
        factors = np.concatenate([bending.reshape(len(bending), 2, -1), motions.affine], axis=2, dtype="f4")
        return (factors.reshape(-1, len(self._basis)) @ self._basis).reshape(-1, 2, *self.shape)


def register(reference: Eye, frames: Sequence[Eye]) -> Motions:
    """The frames' motions, by Gauss-Newton steps from what the circles say, from coarse to fine."""
    affine, guess = map(np.array, zip(*(_from_circles(reference.geometry, f.geometry) for f in frames), strict=True))
    modes, radius = guess, reference.geometry.iris.r
    moving = np.array([frame is not reference for frame in frames])[:, None]
    for level, (wanted, steps) in enumerate(LEVELS):
        if level and radius < 1.2 * LEVELS[level - 1][0]:
            break
        scale = min(wanted / radius, 1)
        grid = Grid(reference, scaled_shape(reference.image.shape, scale))
        fit, images = (
            _Fit(_simplified(reference, scale, radius), grid, scale * radius),
            [_simplified(f, scale, radius) for f in frames],
        )
        shrink = np.array([np.divide(i.shape, f.image.shape)[::-1] for i, f in zip(images, frames, strict=True)])
        shrunk = (affine + HALF_PIXEL) * shrink[..., None] - HALF_PIXEL
        for _ in range(steps):
            moved = [
                cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, np.nan)
                for image, (x, y) in zip(images, grid.places(Motions(shrunk, modes)), strict=True)
            ]
            modes = modes + moving * fit.steps(np.array(moved).reshape(len(frames), -1), modes - guess)
    return Motions(affine, modes)


class _Fit:
    """How the reference's pixels change with each mode. `radius` is its iris's, on the grid."""

    def __init__(self, target: np.ndarray, grid: Grid, radius: float) -> None:
        slopes = np.array(np.gradient(target)[::-1]).reshape(2, -1)
        self.target, self.leeway = target.ravel(), SLACK**2 * (slopes**2).sum(axis=0)
        self.jacobian = radius * (grid.modes * slopes).sum(axis=1)
        self.products = (self.jacobian[:, None] * self.jacobian).reshape(-1, target.size)

    def steps(self, moved: np.ndarray, strayed: np.ndarray) -> np.ndarray:
        """For frames (frames, pixels), with NaN outside them, whose modes have `strayed` so far from the guess."""
        seen = np.isfinite(moved).astype("f4")
        moved = cv2.patchNaNs(moved, 0)
        misfit = self.target * seen - moved
        squares = misfit**2
        # Unseen pixels have no misfit and sort first, so this is the median of the others.
        ranks = (1 - seen[:, ::SAMPLED].mean(axis=1, keepdims=True) / 2) * (len(self.target[::SAMPLED]) - 1)
        variance = np.take_along_axis(np.sort(squares[:, ::SAMPLED]), ranks.astype(int), 1) + 1e-3
        # Neighbouring pixels are smoothed together, and so tell about a tenth of what independent ones would.
        weights = seen / ((1 + squares / (OUTLIER**2 * variance + self.leeway)) * (10 * variance + self.leeway))
        hessians = (weights @ self.products.T).reshape(-1, len(SPREADS), len(SPREADS)) + np.diag(SPREADS**-2)
        pull = (weights * misfit) @ self.jacobian.T - strayed / SPREADS**2
        return np.linalg.solve(hessians, pull[..., None])[..., 0]


def _from_circles(reference: Geometry, frame: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """One frame's affine map and modes."""
    (a, b), (c, d) = (geometry.iris.shape[:2] or (0, 0) for geometry in (frame, reference))
    slant, undoing = np.array([[1 + a, b], [b, 1 - a]]), np.array([[1 - c, -d], [-d, 1 + c]]) / (1 - c * c - d * d)
    modes = np.zeros(len(SPREADS))
    modes[BREATHING] = frame.pupil.r / frame.iris.r - reference.pupil.r / reference.iris.r
    return np.column_stack([frame.iris.r * slant @ undoing, (frame.pupil.x, frame.pupil.y)]), modes


def _simplified(eye: Eye, scale: float, radius: float) -> np.ndarray:
    """Smaller, smoother, and evenly lit: a change of light would otherwise be explained as motion."""
    image = cv2.resize(eye.image.astype("f4"), scaled_shape(eye.image.shape, scale)[::-1], interpolation=cv2.INTER_AREA)
    window = (2 * round(LIGHT * scale * radius) + 1,) * 2
    return 100 * cv2.GaussianBlur(image, (0, 0), SMOOTHING) / (cv2.blur(cv2.blur(image, window), window) + 8)
