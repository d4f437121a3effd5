"""Bringing eyes to one size and position, as the super-resolution paper does."""

import cv2
import numpy as np

from iristools.geometry import Eye, Geometry, Shape
from iristools.resize import resize, resize_mask, scaled_shape

RADIUS = 106  # of an aligned iris
SIDE = 231  # of an aligned image


def align(eye: Eye) -> Eye:
    """Scale the iris to radius 106 and cut 231×231 around the pupil. What the image lacks is masked."""
    if eye.geometry.iris.r * 8 < max(eye.image.shape):  # spare the work on the rest of a wide view
        eye = surroundings(eye, 2)
    eye = scaled(eye, scaled_shape(eye.image.shape, RADIUS / eye.geometry.iris.r))
    left, top = (int(np.floor(c + 0.5)) - SIDE // 2 for c in (eye.geometry.pupil.x, eye.geometry.pupil.y))
    return window(eye, left, top, (SIDE, SIDE))


def is_whole(geometry: Geometry, shape: Shape) -> bool:
    """Whether the aligned square would lie inside the image."""
    after = scaled_shape(shape, RADIUS / geometry.iris.r)
    pupil = geometry.pupil.resized(shape, after)
    return min(pupil.x, pupil.y, after[1] - 1 - pupil.x, after[0] - 1 - pupil.y) + 0.5 >= SIDE / 2


def scaled(eye: Eye, shape: Shape) -> Eye:
    """An eye resized bicubically, with its mask and its boundaries."""
    geometry = eye.geometry.resized(eye.image.shape, shape)
    return Eye(resize(eye.image, shape), resize_mask(eye.mask, shape), geometry, eye.supported_r)


def surroundings(eye: Eye, reach: float) -> Eye:
    """The part of the image within `reach` iris radii of the iris's centre, neither scaled nor padded."""
    iris, (rows, columns) = eye.geometry.iris, eye.image.shape
    left, right = np.clip([iris.x - reach * iris.r, iris.x + reach * iris.r + 2], 0, columns).astype(int)
    top, bottom = np.clip([iris.y - reach * iris.r, iris.y + reach * iris.r + 2], 0, rows).astype(int)
    return window(eye, int(left), int(top), (max(int(bottom - top), 1), max(int(right - left), 1)))


def window(eye: Eye, left: int, top: int, shape: Shape) -> Eye:
    """A rectangle of an eye, with the border repeated and masked where the image ends."""
    shift = np.array([[1.0, 0, -left], [0, 1, -top]])
    mask = resize_mask(eye.mask, eye.image.shape).astype(np.uint8)
    image = cv2.warpAffine(eye.image, shift, shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    visible = cv2.warpAffine(mask, shift, shape[::-1], None, cv2.INTER_NEAREST) > 0
    return Eye(image, visible, eye.geometry.moved(-left, -top), eye.native_r)
