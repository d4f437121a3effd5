"""Model files: NPZ archives from iris-train, the shipped ones, and users' own ONNX networks."""

from dataclasses import replace
from pathlib import Path
from typing import IO

from iristools.errors import IrisError
from iristools.files.archive import Archive, write_archive
from iristools.files.header import Header
from iristools.files.onnx_files import read_onnx
from iristools.files.sources import digest
from iristools.model import Model

SHIPPED = Path(__file__).parent.parent / "weights"


def load_model(path: Path | None, *tasks: str, device: str = "cpu") -> Model:
    """The model in a file, which must serve one of the tasks. With no path, the first task's shipped one."""
    if path is None:
        path = SHIPPED / f"{tasks[0]}.npz"
        if not path.exists():
            command = f"iris-prep raw/ --align --whole | iris-train {tasks[0]} -o {tasks[0]}.npz"
            raise IrisError(f"no {tasks[0]} model ships; make one with `{command}`, and pass it as --model")
    if path.suffix.lower() == ".onnx":
        if device != "cpu":
            raise IrisError(f"{path}: ONNX files run on the CPU only; leave out --device")
        model = read_onnx(path)
    else:
        archive = Archive(path, path, "model")
        details = archive.header.details
        model = Model(details.get("task", "unknown"), dict(archive), details.get("parts", {}), digest(path))
    if model.task not in tasks:
        raise IrisError(f"{path}: a model for {model.task}, not for {' or '.join(tasks)}")
    return replace(model, name=str(path), device=checked_device(device))


def save_model(file: IO[bytes], model: Model, header: Header) -> None:
    write_archive(file, replace(header, details={"task": model.task, "parts": model.parts}), model.arrays)


def checked_device(device: str) -> str:
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise IrisError("--device cuda: torch finds no GPU; install its CUDA build, or use --device cpu")
    return device
