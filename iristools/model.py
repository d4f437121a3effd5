"""A trained model: named arrays, some of which are networks in ONNX form."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from iristools.errors import InputShapeError, IrisError

Network = Callable[..., np.ndarray]  # of batches
Backend = Callable[["Model", str], Network]  # makes one of a model's networks

FLOATS = {"tensor(float16)": np.float16, "tensor(double)": np.float64}  # that networks take, besides float32

_networks: dict[tuple[str, str, Backend | None], Network] = {}  # by digest, part and back end, for each process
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
    backend: Backend | None = None  # what runs the networks, if not onnxruntime on the CPU
    name: str = "the model"  # for messages

    def require(self, *names: str) -> None:
        """Raise unless the model has these networks or arrays."""
        if missing := [name for name in names if name not in self.arrays]:
            remedy = f"add that with iris-train {self.task} --init, or --join it with a model that has it"
            raise IrisError(f"{self.name}: it lacks {', '.join(missing)}; {remedy}")

    def run(self, part: str, *inputs: np.ndarray) -> np.ndarray:
        """A network's output for one sample. Inputs and output are float32 (channels, rows, columns)."""
        self.require(part)
        key = (self.digest or str(id(self.arrays[part])), part, self.backend)
        with _loading:
            if key not in _networks:
                _networks[key] = self._load(part)
        return _networks[key](*(np.asarray(x[None], np.float32, order="C") for x in inputs))[0]

    def _load(self, part: str) -> Network:
        if self.backend:
            return self.backend(self, part)
        beside = {name.removeprefix(f"{part}/"): a for name, a in self.arrays.items() if name.startswith(f"{part}/")}
        return onnx_network(self.arrays[part], beside, self.name)


def onnx_network(graph: np.ndarray, weights: dict[str, np.ndarray], name: str) -> Network:
    """A graph, and the files of weights that it names, as a function of float32 arrays."""
    # Irises are biometric data, and onnxruntime would report to its makers from the moment it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        with _laid_out(graph, weights) as source:
            session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base
        raise IrisError(f"{name}: not a usable ONNX network: {_first_line(error)}") from None
    kinds = {entry.name: FLOATS.get(entry.type, np.float32) for entry in session.get_inputs()}

    def run(*inputs: np.ndarray) -> np.ndarray:
        try:
            feed = {key: x.astype(kind, copy=False) for (key, kind), x in zip(kinds.items(), inputs, strict=True)}
            return np.asarray(session.run(None, feed)[0], np.float32)
        except Exception as error:
            raise InputShapeError(f"{name}: it cannot take this input: {_first_line(error)}") from None

    return run


@contextmanager
def _laid_out(graph: np.ndarray, weights: dict[str, np.ndarray]) -> Iterator[bytes | str]:
    """Given bytes, onnxruntime would look for the weights in the working directory."""
    if not weights:
        yield graph.tobytes()
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (weights | {".graph": graph}).items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        yield f"{folder}/.graph"


def _first_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
