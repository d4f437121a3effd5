"""A user's own network, from (1, channels, rows, columns) in 0 to 1 to the same, at that size or a multiple."""

import numpy as np

from iristools.errors import InputShapeError, IrisError
from iristools.geometry import Shape
from iristools.model import Model
from iristools.resize import resize, to_uint8

MULTIPLES = (1, 2, 4, 8, 16, 32, 64)  # that networks with strides or windows may need their sides to be
CLOSE_ENOUGH = 1.2  # the factor that is left to interpolation

_accepted: dict[tuple[str, Shape], tuple[int, int]] = {}  # the channels and the multiple, by model and shape


def enlarge(image: np.ndarray, shape: Shape, model: Model) -> np.ndarray:
    """A grey uint8 image enlarged to `shape`, by as many passes as that takes."""
    result = _passed(image, model)
    if result.shape == image.shape:  # it restores an image that is already enlarged, as SRCNN does
        return _passed(resize(image, shape), model)
    while max(result.shape) * CLOSE_ENOUGH < max(shape):
        result = _passed(result, model)
    return resize(result, shape)


def _passed(image: np.ndarray, model: Model) -> np.ndarray:
    """A file need not declare what input it takes, so the first form that works is found by trying."""
    key, refusals = (model.digest, image.shape), list[IrisError]()
    forms = [_accepted[key]] if key in _accepted else [(channels, m) for m in MULTIPLES for channels in (1, 3)]
    for channels, multiple in forms:
        padded = np.pad(image / np.float32(255), [(0, -side % multiple) for side in image.shape], "symmetric")
        try:
            output = model.run("network", np.stack([padded] * channels))
        except InputShapeError as error:
            refusals.append(error)
            continue
        scale = output.shape[-1] // padded.shape[1] if output.ndim == 3 else 0
        if scale and output.shape[1:] == (scale * len(padded), scale * padded.shape[1]) and np.isfinite(output).all():
            _accepted[key] = channels, multiple
            return to_uint8(255 * output.mean(axis=0))[: scale * len(image), : scale * image.shape[1]]
        refusals.insert(0, IrisError(f"{model.name}: it must give an image as large as its input, or a multiple"))
    raise refusals[0]
