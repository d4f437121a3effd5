"""A user's own code: from an ONNX network on the strip, or computed elsewhere. It is a binary map or a vector."""

from collections.abc import Sequence

import numpy as np

from iristools.encoding.code import Arrays, Band, Identity, code_identity, pack_code
from iristools.errors import IrisError, UnusableError
from iristools.geometry import Strip
from iristools.model import Model, OnnxNetwork
from iristools.resize import resize_mask
from iristools.rubbersheet import SHAPE, resample


class Encoder:
    """A network on (1, 1, rows, columns) from 0 to 1. `shape` is for one that leaves its rows and columns free."""

    takes = "strips"

    def __init__(self, *, model: Model, shape: Sequence[int] | None = None) -> None:
        network = model.network("network")
        assert isinstance(network, OnnxNetwork)
        if len(network.shapes) != 1 or len(sides := network.shapes[0]) != 4:
            raise IrisError(f"{model.name}: it must take one input of (1, 1, rows, columns)")
        self.model, self.channels = model, sides[1] or 1
        self.shape = (shape[0], shape[1]) if shape else (sides[2] or SHAPE[0], sides[3] or SHAPE[1])
        self._output = self._run(np.full(self.shape, 128, np.float32))
        self.identity = identity_of(self._output.shape, shape=list(self.shape)) | {"model": model.digest}

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        output = self._run(resample(content, self.shape)[0])
        if not content.mask.any():
            raise UnusableError("no visible iris")
        if not (np.isfinite(output).all() and output.any()):
            raise UnusableError("the network gave no code")
        return arrays_of(output, None if output.ndim == 1 else resize_mask(content.mask, output.shape[1:]))

    def blank(self) -> Arrays:
        return arrays_of(np.zeros_like(self._output), np.zeros(self._output.shape, bool))

    def _run(self, image: np.ndarray) -> np.ndarray:
        output = self.model.run("network", np.stack([image / 255] * self.channels))
        if not 1 <= output.ndim <= 3 or output.size < 2:
            raise IrisError(f"{self.model.name}: it must give (1, length) or (1, planes, rows, columns)")
        is_vector = output.ndim == 1 or output.shape[-1] == 1
        return output.ravel() if is_vector else output.reshape(-1, *output.shape[-2:])


def identity_of(shape: tuple[int, ...], /, **parameters: object) -> Identity:
    """For vectors (length,) or maps (planes, rows, columns)."""
    if len(shape) == 1:
        return {"method": "custom", "parameters": parameters, "length": shape[0]}
    return code_identity("custom", [_band(shape)], **parameters)


def arrays_of(code: np.ndarray, mask: np.ndarray | None) -> Arrays:
    """One template: a vector scaled to length 1, or a map's signs under a mask that broadcasts against them."""
    if code.ndim == 1:
        return {"vector": (code / (np.linalg.norm(code.astype(float)) or 1)).astype(np.float32)[None]}
    valid = np.broadcast_to(True if mask is None else mask > 0, code.shape).reshape(-1, code.shape[2])
    return pack_code([_band(code.shape)], [((code > 0).reshape(1, *valid.shape), valid)] if valid.any() else [])


def _band(shape: tuple[int, ...]) -> Band:
    """The planes are stacked as the rows of one, so that the matcher takes any number of them."""
    return Band(shape[0] * shape[1], shape[2], 1)
