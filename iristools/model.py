"""A trained model: named arrays, some of which are networks in ONNX form."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from iristools.errors import IrisError

Network = Callable[..., np.ndarray]

_networks: dict[tuple[str, str, str], Network] = {}  # by digest, part and device, for each process
_loading = Lock()


@dataclass(frozen=True)
class Model:
    """`parts` describes each network: its `architecture`, that class's `arguments`, and what training found.

    The array of the same name holds the network itself.
    """

    task: str  # as iris-train names it
    arrays: dict[str, np.ndarray]
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    digest: str = ""
    device: str = "cpu"

    def run(self, part: str, *inputs: np.ndarray) -> np.ndarray:
        """A network's output for one sample. Inputs and output are float32 (channels, rows, columns)."""
        key = (self.digest or str(id(self.arrays[part])), part, self.device)
        with _loading:
            if key not in _networks:
                _networks[key] = self._load(part)
        return _networks[key](*(np.asarray(x[None], np.float32, order="C") for x in inputs))[0]

    def _load(self, part: str) -> Network:
        if self.device == "cpu":
            return onnx_network(self.arrays[part].tobytes())
        from iristools.networks.batching import Batcher
        from iristools.networks.exchange import restore

        return Batcher(restore(self, part), self.device)


def onnx_session(graph: bytes) -> Any:
    # Irises are biometric data, and onnxruntime would report to its makers from the moment it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise IrisError(f"the model is not a usable ONNX network: {_first_line(error)}") from None


def onnx_network(graph: bytes) -> Network:
    session = onnx_session(graph)
    names = [entry.name for entry in session.get_inputs()]

    def run(*inputs: np.ndarray) -> np.ndarray:
        try:
            return np.asarray(session.run(None, dict(zip(names, inputs, strict=True)))[0])
        except Exception as error:
            raise IrisError(f"the model cannot take this input: {_first_line(error)}") from None

    return run


def _first_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
