"""A simulated video of a person who walks past a camera, made from one good still."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from iristools.alignment import surroundings
from iristools.degradation import Degradation, degrade
from iristools.geometry import Circle, Eye, Geometry
from iristools.resize import resize_mask, scaled_shape

RADII = (50, 65)  # of the iris, from the first frame to the last

# At severity 1, which gives single frames about the error rate of the fusion paper's videos.
DEFOCUS = (0.8, 3.5)  # pixels, at the plane of focus and at the ends of the walk
MOTION = 5.0  # the longest streak, in pixels
NOISE = (3.0, 7.0)  # grey levels
LIGHT = 0.3  # standard deviation of the logarithm of the gain
ROLL = 2.0  # standard deviation, in degrees
BLINKS = 0.22  # the share of frames in which the upper lid has come down
GLINTS = 1.5  # the mean number in a frame
CIRCLE_ERROR = 0.7  # standard deviation of each coordinate and radius, in pixels


def walk_through(still: Eye, frames: int, rng: np.random.Generator, *, severity: float = 1) -> Iterator[Eye]:
    """Frames that differ in distance, roll, blur, light, noise, glints and blinks.

    Their circles are about a pixel off, and their masks know nothing of the glints and blinks.
    """
    still = surroundings(still, 1.6)
    focus = rng.uniform(0.2, 0.8)
    for along in (np.arange(frames) + rng.uniform(size=frames)) / frames:
        eye = _rolled(still, rng.normal(0, ROLL), rng.uniform(-2, 2, 2))
        scene = eye.image.astype(np.float32)
        if rng.uniform() < BLINKS * severity:
            scene = _blink(scene, eye.geometry.iris, rng)
        scene = _lit(scene, eye.geometry.iris, rng, severity)
        shape = scaled_shape(scene.shape, float(np.interp(along, (0, 1), RADII)) / eye.geometry.iris.r)
        how = Degradation(
            defocus=severity * float(np.interp(abs(along - focus), (0, 0.6), DEFOCUS)),
            motion=severity * MOTION * rng.uniform() ** 2,
            noise=severity * rng.uniform(*NOISE),
        )
        exact = eye.geometry.resized(scene.shape, shape)
        geometry = Geometry(_misplaced(exact.pupil, rng), _misplaced(exact.iris, rng))
        yield Eye(degrade(scene, shape, how, rng), resize_mask(eye.mask, shape), geometry)


def _rolled(eye: Eye, degrees: float, shift: np.ndarray) -> Eye:
    pupil, iris, size = eye.geometry.pupil, eye.geometry.iris, eye.image.shape[::-1]
    turn = cv2.getRotationMatrix2D((pupil.x, pupil.y), degrees, 1)
    turn[:, 2] += shift
    image = cv2.warpAffine(eye.image, turn, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(eye.mask.astype(np.uint8), turn, size, None, cv2.INTER_NEAREST) > 0
    circles = (c.moved(*(turn @ (c.x, c.y, 1) - (c.x, c.y)).tolist()) for c in (pupil, iris))
    return Eye(image, mask, Geometry(*circles))


def _blink(scene: np.ndarray, iris: Circle, rng: np.random.Generator) -> np.ndarray:
    """A lid of plain skin, with a fringe of lashes, over the top of the iris or most of it."""
    rows, columns = np.ogrid[: scene.shape[0], : scene.shape[1]]
    edge = iris.y + iris.r * (rng.uniform(-0.6, 0.2) + 0.15 * ((columns - iris.x) / iris.r) ** 2)
    below = ((rows - edge) / iris.r).astype(np.float32)
    lengths = cv2.resize(rng.uniform(size=(1, 60)) ** 2, (scene.shape[1], 1)).astype(np.float32)
    skin = np.percentile(scene[::4, ::4], 85) * (1 + 0.15 * np.minimum(below, 0))
    lashes = np.clip((below + 0.06) * 30, 0, 1) * np.clip((0.03 + 0.3 * lengths - below) * 10, 0, 1)
    return (scene + (skin - scene) * np.clip(-below * 40, 0, 1)) * (1 - 0.7 * lashes)


def _lit(scene: np.ndarray, iris: Circle, rng: np.random.Generator, severity: float) -> np.ndarray:
    rows, columns = np.ogrid[: scene.shape[0], : scene.shape[1]]
    x, y = ((columns - iris.x) / iris.r).astype(np.float32), ((rows - iris.y) / iris.r).astype(np.float32)
    gain, across, down = (rng.normal(0, severity * LIGHT, 3) * (1, 0.3, 0.3)).tolist()
    scene = scene * np.exp(min(gain, 0.4) - 0.25 + across * x) * np.exp(down * y)
    for _ in range(rng.poisson(GLINTS * severity)):
        (at_x, at_y), size = rng.uniform(-0.8, 0.8, 2).tolist(), rng.uniform(0.03, 0.08)
        scene += 400 * np.exp(-(((x - at_x) / size) ** 2)) * np.exp(-(((y - at_y) / size) ** 2))
    return scene


def _misplaced(circle: Circle, rng: np.random.Generator) -> Circle:
    right, down, wider = rng.normal(0, CIRCLE_ERROR, 3).tolist()
    return replace(circle.moved(right, down), r=max(circle.r + wider, 1))
