"""Registering the frames of an eye to a fraction of a pixel: the head moves, the iris apart from it, and the pupil."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from iristools.geometry import Eye, Geometry, Shape
from iristools.resize import resize_mask, scaled_shape

LEVELS = ((20, 5), (56, 2))  # the iris radii in pixels at which frames are compared, and the steps at each
SMOOTHING = 0.7  # pixels, against noise and aliasing
# How far each mode is expected to go, in iris radii: six of an affine map, two for the lids against the iris, the
# pupil's breathing, and the iris's torsion. Where the pixels say little, a mode stays where the circles put it.
SPREADS = np.array([0.1, 0.1, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.03, 0.02])
BREATHING = 8
OUTLIER = 3.0  # times the median misfit, at which a pixel counts half
SLACK = 0.3  # pixels by which an edge may be off before it looks like an outlier


class Motion(NamedTuple):
    """From the reference's pixels to a frame's: the modes bend the reference, and an affine map does the rest."""

    affine: np.ndarray  # (2, 3), from iris radii around the reference's pupil
    modes: np.ndarray  # how far each has gone

    def undone(self, points: np.ndarray, *, on_pupil: bool) -> np.ndarray:
        """Points (x and y, n) on one of a frame's boundaries, in iris radii around the reference's pupil."""
        bent = np.linalg.solve(self.affine[:, :2], points - self.affine[:, 2:])
        straight = np.linalg.solve(np.eye(2) + self.modes[2:6].reshape(2, 2), bent - self.modes[:2, None])
        return straight * (1 - on_pupil * self.modes[BREATHING] / np.hypot(*straight))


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
        self.shape, self.points, self.modes = shape, np.array([u, v, one], "f4").reshape(3, -1), np.array(modes, "f4")

    def places(self, motion: Motion) -> np.ndarray:
        """Where the points lie in a frame: float32 (x and y, rows, columns)."""
        bent = self.points.copy()
        bent[:2] += (motion.modes.astype("f4") @ self.modes.reshape(len(self.modes), -1)).reshape(2, -1)
        return (motion.affine.astype("f4") @ bent).reshape(2, *self.shape)


def register(reference: Eye, frames: Sequence[Eye]) -> list[Motion]:
    """Each frame's motion, by Gauss-Newton steps from what the circles say, from coarse to fine."""
    motions = [_from_circles(reference.geometry, frame.geometry) for frame in frames]
    guesses, radius = [motion.modes for motion in motions], reference.geometry.iris.r
    for level, (wanted, steps) in enumerate(LEVELS):
        if level and radius < 1.2 * LEVELS[level - 1][0]:
            break
        scale = min(wanted / radius, 1)
        target, grid = _simplified(reference, scale), Grid(reference, scaled_shape(reference.image.shape, scale))
        slopes = np.stack(np.gradient(target)[::-1])
        jacobian = (scale * radius * (grid.modes * slopes).sum(axis=1)).reshape(len(SPREADS), -1)
        leeway = SLACK**2 * (slopes**2).sum(axis=0).ravel()
        for index, frame in enumerate(frames):
            image, motion = _simplified(frame, scale), motions[index]
            shrink = (np.array(image.shape[::-1]) / frame.image.shape[::-1]).astype("f4")[:, None, None]
            for _ in range(steps * (frame is not reference)):
                x, y = (grid.places(motion) + 0.5) * shrink - 0.5
                moved = cv2.remap(image, x, y, cv2.INTER_CUBIC, None, cv2.BORDER_CONSTANT, np.nan)
                motion = _stepped(motion, guesses[index], jacobian, target.ravel(), moved.ravel(), leeway)
            motions[index] = motion
    return motions


def _stepped(
    motion: Motion, guess: np.ndarray, jacobian: np.ndarray, target: np.ndarray, moved: np.ndarray, leeway: np.ndarray
) -> Motion:
    seen = np.isfinite(moved)
    if seen.sum() < len(SPREADS):
        return motion
    moved = np.where(seen, moved, 0)
    misfit = target * seen - moved * (target @ seen / (moved.sum() + 1e-6))  # whatever the exposure
    variance = float(np.median(misfit[seen][::3] ** 2)) + 1e-3
    weights = seen / (1 + misfit**2 / (OUTLIER**2 * variance + leeway))
    # Neighbouring pixels are smoothed together, and so tell about a tenth of what independent ones would.
    weighted, stiffness = jacobian * (weights / (10 * variance + leeway)), SPREADS**-2
    pull = weighted @ misfit - stiffness * (motion.modes - guess)
    return motion._replace(modes=motion.modes + np.linalg.solve(weighted @ jacobian.T + np.diag(stiffness), pull))


def _from_circles(reference: Geometry, frame: Geometry) -> Motion:
    def slant(geometry: Geometry) -> np.ndarray:
        a, b = geometry.iris.shape[:2] or (0, 0)
        return np.array([[1 + a, b], [b, 1 - a]])

    linear = frame.iris.r * slant(frame) @ np.linalg.inv(slant(reference))
    modes = np.zeros(len(SPREADS))
    modes[BREATHING] = frame.pupil.r / frame.iris.r - reference.pupil.r / reference.iris.r
    return Motion(np.c_[linear, (frame.pupil.x, frame.pupil.y)], modes)


def _simplified(eye: Eye, scale: float) -> np.ndarray:
    image = cv2.resize(eye.image.astype("f4"), scaled_shape(eye.image.shape, scale)[::-1], interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(image, (0, 0), SMOOTHING)
