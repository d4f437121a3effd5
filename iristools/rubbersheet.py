"""Daugman's rubber sheet: the ring between two boundaries, unwrapped into a rectangle."""

import cv2
import numpy as np

from iristools.geometry import Circle, Eye, Geometry, Shape, Strip
from iristools.resize import resize_mask

SHAPE = (64, 512)  # of a strip, by default
SAMPLING = {"bilinear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}


def normalize(eye: Eye, shape: Shape = SHAPE, *, sampling: str = "bilinear") -> Strip:
    """Unwrap an eye by Daugman's rubber sheet, as `iris-normalize` does.

    Rows run from the pupil outwards and leave out the two boundaries themselves. Column j of n lies at the
    angle 2π(j + ½)/n from the x axis towards the y axis, as the eye would show it from the front: an elliptical
    boundary is taken for a foreshortened circle.

    Args:
        eye: As `segment` or `enlarge` gives it.
        shape: The strip's rows and columns. The protocol of Ribeiro et al. (2017) uses (20, 240).
        sampling: "bilinear" or "nearest".

    Returns:
        The strip, in which what lies outside the image is masked.
    """
    x, y = sheet(eye.geometry, shape)
    image = cv2.remap(eye.image, x, y, SAMPLING[sampling], borderMode=cv2.BORDER_REPLICATE)
    if eye.mask.shape != eye.image.shape:
        x = (x + 0.5) * (eye.mask.shape[1] / eye.image.shape[1]) - 0.5
        y = (y + 0.5) * (eye.mask.shape[0] / eye.image.shape[0]) - 0.5
    return Strip(image, cv2.remap(eye.mask.astype(np.uint8), x, y, cv2.INTER_NEAREST) > 0, eye.supported_r)


def sheet(geometry: Geometry, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The x and y in the eye's image of every pixel of a strip, as float32."""
    angles = (np.arange(shape[1]) + 0.5) * (2 * np.pi / shape[1])
    depth = np.arange(1, shape[0] + 1, dtype=np.float32)[:, None] / (shape[0] + 1)
    inner, outer = (np.array(c.points(_foreshortened(angles, c)), np.float32) for c in (geometry.pupil, geometry.iris))
    return inner[0] + depth * (outer[0] - inner[0]), inner[1] + depth * (outer[1] - inner[1])


def _foreshortened(angles: np.ndarray, boundary: Circle) -> np.ndarray:
    """Where a circle's angles appear when it is seen aslant, as this ellipse: they crowd towards the long axis."""
    a, b = boundary.shape[:2] or (0, 0)
    return angles - a * np.sin(2 * angles) + b * np.cos(2 * angles)


def resample(strip: Strip, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """A strip's float32 pixels and its mask on another grid."""
    image: np.ndarray = strip.image.astype(np.float32)
    if image.shape != shape:
        how = cv2.INTER_AREA if shape[0] <= len(image) else cv2.INTER_LINEAR
        image = cv2.resize(image, shape[::-1], interpolation=how)
    return image, resize_mask(strip.mask, shape)
