"""Running a convolutional network over a large image in bounded memory."""

from collections.abc import Callable

import numpy as np

TILE = 384  # pixels of input, besides the margins


def tiled(network: Callable[[np.ndarray], np.ndarray], planes: np.ndarray, margin: int) -> np.ndarray:
    """The one output plane for (channels, rows, columns) input, which the network may enlarge.

    `margin` is how far the network looks, in pixels of input.
    """

    def spans(length: int) -> list[tuple[slice, int]]:
        return [(slice(max(s - margin, 0), s + TILE + margin), min(s, margin)) for s in range(0, length, TILE)]

    def tile(rows: slice, top: int, columns: slice, left: int) -> np.ndarray:
        part = planes[:, rows, columns]
        result = network(part)[0]
        scale = len(result) // part.shape[1]
        return result[top * scale : (top + TILE) * scale, left * scale : (left + TILE) * scale]

    return np.block([[tile(*down, *across) for across in spans(planes.shape[2])] for down in spans(planes.shape[1])])
