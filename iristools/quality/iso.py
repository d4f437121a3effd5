"""Measures of one eye, after ISO/IEC 29794-6. They follow its definitions, but are not certified."""

import cv2
import numpy as np

from iristools.alignment import RADIUS, surroundings
from iristools.geometry import Circle, Eye, Geometry
from iristools.resize import resize_mask, scaled_shape
from iristools.rubbersheet import normalize

SHARP_POWER = 1.0e5  # of the filter's response, at which sharpness is 50


def usable_area(eye: Eye) -> float:
    """The percentage of the ring that is visible. What lies outside the image is not."""
    mask = normalize(eye, (32, 256)).mask
    radii = np.linspace(eye.geometry.pupil.r, eye.geometry.iris.r, len(mask))
    return 100 * float(np.average(mask.mean(axis=1), weights=radii))


def iris_radius(eye: Eye) -> float:
    return eye.geometry.iris.r


def dilation(eye: Eye) -> float:
    """The pupil's radius as a percentage of the iris's."""
    return 100 * eye.geometry.pupil.r / eye.geometry.iris.r


def concentricity(eye: Eye) -> float:
    """100 less the distance between the two centres, in percent of the iris's radius."""
    pupil, iris = eye.geometry.pupil, eye.geometry.iris
    return 100 * max(1 - float(np.hypot(pupil.x - iris.x, pupil.y - iris.y)) / iris.r, 0)


def pupil_circularity(eye: Eye) -> float:
    """The pupil's least radius as a percentage of its greatest."""
    pupil = eye.geometry.pupil
    x, y = pupil.points(np.linspace(0, 2 * np.pi, 90, endpoint=False))
    radii = np.hypot(x - pupil.x, y - pupil.y)
    return 100 * float(radii.min() / radii.max())


def gaze(eye: Eye) -> float:
    """100 times the cosine of the angle off the axis, by how far the pupil is foreshortened."""
    slant = float(np.hypot(*(eye.geometry.pupil.shape[:2] or (0, 0))))
    return 100 * (1 - slant) / (1 + slant)


def sclera_contrast(eye: Eye) -> float:
    """From 0 to 100, between the outer iris and the sclera beside its visible parts."""
    pupil, iris = eye.geometry.pupil, eye.geometry.iris
    inner, visible = _band(eye, iris, (1 + pupil.r / iris.r) / 2, 0.9)
    outer, _ = _band(eye, iris, 1.1, 1.2)
    beside = visible.all(axis=0) & (np.abs(np.cos(np.linspace(0, 2 * np.pi, visible.shape[1]))) > 0.7)
    if not beside.any():
        return 0.0
    dark, grey, white = _pupil_grey(eye), np.median(inner[visible]), np.median(outer[:, beside])
    return 100 * float(abs(white - grey) / (white + grey - 2 * dark)) if dark < min(grey, white) else 0.0


def pupil_contrast(eye: Eye) -> float:
    """From 0 to 100: Weber's ratio w between the inner iris and the pupil, as w / (0.75 + w)."""
    pupil, iris = eye.geometry.pupil, eye.geometry.iris
    ring, visible = _band(eye, pupil, 1.1, (1 + iris.r / pupil.r) / 2)
    dark = _pupil_grey(eye)
    weber = abs(float(np.median(ring[visible])) - dark) / (dark + 20) if visible.any() else 0
    return 100 * weber / (0.75 + weber)


def grey_scale_use(eye: Eye) -> float:
    """The entropy of the image's grey levels, in bits."""
    shares = np.bincount(eye.image.ravel()) / eye.image.size
    return float(np.sum(shares[shares > 0] * np.log2(1 / shares[shares > 0])))


def margin(eye: Eye) -> float:
    """100 if the image reaches 0.6 radii beyond the iris at the sides, and 0.2 above and below."""
    iris, (rows, columns) = eye.geometry.iris, eye.image.shape
    across = (min(iris.x, columns - 1 - iris.x) + 0.5) / iris.r - 1
    down = (min(iris.y, rows - 1 - iris.y) + 0.5) / iris.r - 1
    return 100 * float(np.clip(min(across / 0.6, down / 0.2), 0, 1))


def sharpness(eye: Eye) -> float:
    """From 0 to 100: the power of a Laplacian of Gaussian around the iris, scaled to radius 106."""
    region = surroundings(eye, 1.2)
    shape = scaled_shape(region.image.shape, RADIUS / eye.geometry.iris.r)
    image = cv2.resize(region.image, shape[::-1], interpolation=cv2.INTER_CUBIC).astype(np.float32)
    squared = (np.add.outer(np.arange(-4, 5) ** 2, np.arange(-4, 5) ** 2) / (2 * 1.4**2)).astype(np.float32)
    kernel = 40 * (squared - 1) * np.exp(-squared)
    response = cv2.filter2D(image, -1, kernel - kernel.mean())
    clear = cv2.erode(resize_mask(region.mask, shape).astype(np.uint8), np.ones((9, 9))) > 0
    power = float(np.mean(response[clear] ** 2)) if clear.any() else 0
    return 100 * power**2 / (power**2 + SHARP_POWER**2)


def _band(eye: Eye, circle: Circle, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels and the mask between two multiples of a circle's radius, unwrapped."""
    ring = Geometry(*(Circle(circle.x, circle.y, share * circle.r, circle.shape) for share in (start, end)))
    strip = normalize(Eye(eye.image, eye.mask, ring), (12, 128))
    return strip.image, strip.mask


def _pupil_grey(eye: Eye) -> float:
    return float(np.median(_band(eye, eye.geometry.pupil, 0, 0.8)[0]))
