"""The stacked auto-encoder of Ribeiro et al. (2017): patches in, their centres out, overlaps averaged."""

from functools import partial

import numpy as np

from iristools.geometry import Shape
from iristools.model import Model
from iristools.superres.ladder import by_factor, enlarge_in_stages
from iristools.superres.tiling import tiled

PATCH, CENTRE = 33, 21
STRIDE = 14  # a third of each centre overlaps the next


def enlarge(image: np.ndarray, shape: Shape, model: Model, *_: object) -> np.ndarray:
    def restore(pixels: np.ndarray, part: str) -> np.ndarray:
        return tiled(partial(_restore, model, part), pixels[None], 2 * STRIDE)

    return enlarge_in_stages(image, shape, by_factor(model).values(), restore)


def _restore(model: Model, part: str, planes: np.ndarray) -> np.ndarray:
    rows, columns = planes.shape[1:]
    margin = (PATCH - CENTRE) // 2
    extra = [max(CENTRE - side, (CENTRE - side) % STRIDE) for side in (rows, columns)]
    padded = np.pad(planes[0], [(margin, margin + more) for more in extra], "symmetric")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (PATCH, PATCH))[::STRIDE, ::STRIDE]
    centres = model.run(part, patches.reshape(-1, PATCH, PATCH))
    total, count = np.zeros((2, rows + extra[0], columns + extra[1]), np.float32)
    for (row, column), centre in zip(np.ndindex(patches.shape[:2]), centres, strict=True):
        place = np.s_[row * STRIDE : row * STRIDE + CENTRE, column * STRIDE : column * STRIDE + CENTRE]
        total[place] += centre
        count[place] += 1
    return (total / count)[None, :rows, :columns]
