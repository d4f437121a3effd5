"""Our super-resolution: residual networks that work at the low resolution, one for each range of factors."""

import cv2
import numpy as np

from iristools.geometry import Shape
from iristools.model import Model
from iristools.resize import resize, to_uint8
from iristools.superres import foreign
from iristools.superres.context import UNKNOWN, Context
from iristools.superres.faithful import faithful
from iristools.superres.ladder import by_factor
from iristools.superres.tiling import tiled

FACTORS = {2: (1.2, 2.83), 4: (2.83, 5.66), 8: (5.66, 11.3), 16: (11.3, 16.5)}  # that each network serves
TOLD_KERNELS = ("bicubic", "bilinear")  # that the networks have an input for
FLOOR = 0.5  # grey levels of error in 8 bits; detail as faint fades out, which spares the softest pictures
MARGIN = 32  # even, because the factor-2 network works on blocks of 2×2


def enlarge(image: np.ndarray, shape: Shape, model: Model, context: Context = UNKNOWN) -> np.ndarray:
    """Enlarge an image, so that the result shrinks back to it within its noise.

    Args:
        image: Grey uint8 pixels (rows, columns).
        shape: The rows and columns to reach.
        model: A `net`, or a user's ONNX network, whose result is left as it is.
        context: Where the iris lies and how the image was shrunk, if that is known.
    """
    if model.task == "onnx":
        return foreign.enlarge(image, shape, model)
    if max(shape) < FACTORS[2][0] * max(image.shape):
        return resize(image, shape)
    return to_uint8(faithful(estimate(image, shape, model, context), image))


def estimate(image: np.ndarray, shape: Shape, model: Model, context: Context = UNKNOWN) -> np.ndarray:
    """What the network of the nearest factor makes of it, as float32 grey levels."""
    factor = max(shape) / max(image.shape)
    scale = min(by_factor(model), key=lambda s: abs(np.log(factor / s)))
    planes = _planes(image, float(np.clip(factor, *FACTORS[scale])) / scale, context)

    def network(tile: np.ndarray) -> np.ndarray:
        if scale > 2:
            return model.run(f"x{scale}", tile)
        # This network works on blocks of 2×2, and learnt on images whose last block was filled by repeating.
        rows, columns = tile.shape[1:]
        padded = np.pad(tile, ((0, 0), (0, 2 - rows % 2), (0, 2 - columns % 2)), "edge")
        return model.run("x2", padded)[:, : 2 * rows, : 2 * columns]

    detail = 255 * tiled(network, planes, MARGIN)
    power = cv2.sqrBoxFilter(detail, cv2.CV_32F, (4 * scale + 1,) * 2) + 1e-9
    return resize(image.astype(np.float32), shape) + resize(detail * power / (power + FLOOR**2), shape)


def _planes(image: np.ndarray, stretch: float, context: Context) -> np.ndarray:
    """The network's input: pixels, the factor, and what is known of the kernel and of the iris's place."""
    planes = np.zeros((7, *image.shape), np.float32)
    planes[0], planes[1] = image / np.float32(255), np.log2(stretch)
    for index, kernel in enumerate(TOLD_KERNELS):
        planes[2 + index] = context.degradation == kernel
    if context.geometry:
        pupil, radius = context.geometry.pupil, context.geometry.iris.r
        rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
        planes[4] = 1
        planes[5], planes[6] = (
            np.clip((columns - pupil.x) / radius, -2, 2),
            np.clip((rows - pupil.y) / radius, -2, 2),
        )
    return planes
