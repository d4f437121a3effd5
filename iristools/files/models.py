"""Model files: NPZ archives from iris-train, the shipped ones, and users' own ONNX networks."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO

from iristools.errors import IrisError, OptionError
from iristools.files.archive import Archive, write_archive
from iristools.files.foreign.networks import read_onnx
from iristools.files.header import Header
from iristools.files.sources import digest
from iristools.model import Model

SHIPPED = Path(__file__).parent.parent / "weights"


def load_model(path: Path | None, *tasks: str) -> Model:
    """Load a model.

    Args:
        path: An NPZ file from iris-train, or an ONNX file. None is the shipped model of the first task.
        tasks: What the model may be for, as iris-train names it, or "onnx" for a user's own network.
    """
    if path is None:
        return _shipped(tasks[0])
    if path.suffix.lower() == ".onnx":
        model = read_onnx(path)
    else:
        archive = Archive(path, path, "model")
        details = archive.header.details
        model = Model(details.get("task", "unknown"), dict(archive), details.get("parts", {}), digest(path))
    if model.task not in tasks:
        raise IrisError(f"{path}: a model for {model.task}, not for {' or '.join(tasks)}")
    return replace(model, name=str(path))


def shipped_with_digest(task: str, wanted: str) -> Model | None:
    """The shipped model of a task that has this hash. Those of earlier releases ship as TASK-RELEASE.npz."""
    paths = (path for path in (SHIPPED / f"{task}.npz", *SHIPPED.glob(f"{task}-*.npz")) if path.exists())
    return next((model for path in paths if (model := _loaded(path, task)).digest == wanted), None)


@cache
def _loaded(path: Path, task: str) -> Model:
    return load_model(path, task)


def _shipped(task: str) -> Model:
    if task == "onnx":
        raise OptionError("name the ONNX file with --model")
    if not (path := SHIPPED / f"{task}.npz").exists():
        command = f"iris-prep raw/ --align --whole | iris-train {task} -o {task}.npz"
        raise IrisError(f"no {task} model ships; make one with `{command}`, and pass it as --model")
    return _loaded(path, task)


def save_model(file: IO[bytes], model: Model, header: Header) -> None:
    write_archive(file, replace(header, details={"task": model.task, "parts": model.parts}), model.arrays)
