"""Resizing as MATLAB's `imresize` does it, which is what the super-resolution literature measures with."""

from functools import lru_cache

import cv2
import numpy as np

from iristools.errors import IrisError
from iristools.geometry import Shape
from iristools.limits import check_pixels

BLOCK = 32  # output pixels per matrix product: enough for BLAS, and few zeros are multiplied


def _cubic(offset: np.ndarray, stretch: float) -> np.ndarray:
    x = offset / stretch
    near, far = (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    return np.where(x <= 1, near, np.where(x < 2, far, 0))


def _triangle(offset: np.ndarray, stretch: float) -> np.ndarray:
    return np.maximum(1 - offset / stretch, 0)


def _box(offset: np.ndarray, stretch: float) -> np.ndarray:
    """How much of an input pixel the output pixel covers."""
    return np.clip((stretch + 1) / 2 - offset, 0, 1)


# Each kernel's profile, and how many output pixels it reaches.
KERNELS = {"bicubic": (_cubic, 2), "bilinear": (_triangle, 1), "area": (_box, 1)}


def resize(image: np.ndarray, shape: Shape, *, kernel: str = "bicubic") -> np.ndarray:
    """A grey image at another size: antialiased when shrinking, with mirrored borders.

    The cubic kernel has a = −0.5. A uint8 image is rounded back to uint8; any other becomes float32.
    """
    check_pixels(shape)
    result = image.astype(np.float32)
    for length in shape:
        blocks = _blocks(len(result), length, kernel)
        result = np.concatenate([weights @ result[span] for span, weights in blocks]).T
    return to_uint8(result) if image.dtype == np.uint8 else np.ascontiguousarray(result)


def resize_matrix(before: int, after: int, kernel: str = "bicubic") -> np.ndarray:
    """The (after, before) matrix that `resize` applies along one axis."""
    matrix = np.zeros((after, before), np.float32)
    for index, (span, weights) in enumerate(_blocks(before, after, kernel)):
        matrix[index * BLOCK : (index + 1) * BLOCK, span] = weights
    return matrix


def resize_mask(mask: np.ndarray, shape: Shape) -> np.ndarray:
    """A boolean mask at another size: true where most of the new pixel was."""
    if mask.shape == shape:
        return mask
    how = cv2.INTER_AREA if shape[0] < mask.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(mask.astype(np.uint8) * 255, shape[::-1], interpolation=how) > 127


def fitted_mask(mask: np.ndarray, shape: Shape) -> np.ndarray:
    """Another program's mask at an image's shape. It may have been squeezed into a square, as networks' often are."""
    stretch = mask.shape[0] * shape[1] / (mask.shape[1] * shape[0])
    if abs(stretch - 1) > 0.05 and mask.shape[0] != mask.shape[1]:
        raise IrisError("its mask has other proportions; give masks of the whole images")
    return resize_mask(mask, shape)


def scaled_shape(shape: Shape, scale: float) -> Shape:
    return max(int(shape[0] * scale + 0.5), 1), max(int(shape[1] * scale + 0.5), 1)


def to_uint8(image: np.ndarray) -> np.ndarray:
    return (np.clip(image, 0, 255) + 0.5).astype(np.uint8, order="C")


@lru_cache(maxsize=512)
def _blocks(before: int, after: int, kernel: str) -> list[tuple[slice, np.ndarray]]:
    """The banded resize matrix in dense pieces, each with the input pixels that it reads."""
    profile, support = KERNELS[kernel]
    stretch = max(before / after, 1)
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.ceil(centres - support * stretch).astype(int) + np.arange(int(2 * support * stretch) + 1)
    weights = profile(np.abs(taps - centres), stretch)
    weights /= weights.sum(axis=1, keepdims=True)
    taps %= 2 * before
    taps = np.minimum(taps, 2 * before - 1 - taps)
    blocks = []
    for start in range(0, after, BLOCK):
        part = taps[start : start + BLOCK]
        first, width = int(part.min()), int(np.ptp(part)) + 1
        cells = part - first + width * np.arange(len(part))[:, None]
        dense = np.bincount(cells.ravel(), weights[start : start + BLOCK].ravel(), width * len(part))
        blocks.append((slice(first, first + width), dense.reshape(-1, width).astype(np.float32)))
    return blocks
