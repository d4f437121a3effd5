"""Users' own networks as ONNX files, with the weights that lie beside them."""

import hashlib
import re
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.model import Model

# In protobuf, the key "location" and then its value's length and text. The onnx package is 25 MB for this one look.
LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


def read_onnx(path: Path) -> Model:
    """A model of the task `onnx`: the array `network`, and one for each file of weights, as `network/NAME`."""
    files = {"network": (graph := path.read_bytes())}
    for match in LOCATION.finditer(graph):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        name = graph[match.end() : match.end() + length].decode(errors="replace")
        if f"network/{name}" not in files:
            files[f"network/{name}"] = _weights(path, name).read_bytes()
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
    return Model("onnx", {name: np.frombuffer(data, np.uint8) for name, data in files.items()}, {"network": {}}, digest)


def _weights(model: Path, name: str) -> Path:
    # A download cache links both files into one store, which is then the model's folder too.
    folders = model.parent.resolve(), model.resolve().parent
    path = model.parent / name.replace("\0", "")
    if name.startswith("/") or ".." in name.split("/") or not any(map(path.resolve().is_relative_to, folders)):
        raise IrisError(f"{model}: its weights {name!r} lie outside its folder; save them beside it")
    if not path.is_file():
        raise IrisError(f"{model}: its weights are missing; put {name} beside it")
    return path
