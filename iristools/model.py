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

INT8 = ".int8"  # after a network's name, that of its 8-bit twin, which the CPU runs in its place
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
        return self.network(part)(*(np.asarray(x[None], np.float32, order="C") for x in inputs))[0]

    def network(self, part: str) -> Network:
        """One of the networks, loaded once in each process."""
        self.require(part)
        key = (self.digest or str(id(self.arrays[part])), part, self.backend)
        with _loading:
            if key not in _networks:
                _networks[key] = self._load(part)
        return _networks[key]

    def _load(self, part: str) -> Network:
        if self.backend:
            return self.backend(self, part)
        beside = {name.removeprefix(f"{part}/"): a for name, a in self.arrays.items() if name.startswith(f"{part}/")}
        return OnnxNetwork(self.arrays.get(part + INT8, self.arrays[part]), beside, self.name)


class OnnxNetwork:
    """A graph, with the files of weights that it names, as a function of float32 arrays."""

    def __init__(self, graph: np.ndarray, weights: dict[str, np.ndarray], name: str) -> None:
        onnxruntime = onnx_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            with _laid_out(graph, weights) as source:
                self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise IrisError(f"{name}: not a usable ONNX network: {_first_line(error)}") from None
        self._name, inputs = name, self._session.get_inputs()
        self._kinds = {entry.name: FLOATS.get(entry.type, np.float32) for entry in inputs}
        # Each input's sides, with None for a free one.
        self.shapes = [[side if isinstance(side, int) else None for side in entry.shape] for entry in inputs]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        try:
            pairs = zip(self._kinds.items(), inputs, strict=True)
            outputs = self._session.run(None, {name: x.astype(kind, copy=False) for (name, kind), x in pairs})
            return np.asarray(outputs[0], np.float32)
        except Exception as error:
            raise InputShapeError(f"{self._name}: it cannot take this input: {_first_line(error)}") from None


def onnx_runtime() -> Any:
    """The module, with its telemetry off: irises are biometric data, and it would report from its import on."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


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
