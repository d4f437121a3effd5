"""--device: handing a method's networks to the GPU back end, which alone imports torch."""

from collections.abc import Callable
from functools import partial

from iristools.errors import OptionError
from iristools.model import Model
from iristools.runtime.run import Run


def placement(run: Run) -> Callable[[Model | None], Model | None]:
    return (lambda model: model) if run.device == "cpu" else partial(on_gpu, run.device)


def on_gpu(device: str, model: Model | None) -> Model:
    if model is None or not model.parts or model.task == "onnx":
        raise OptionError("--device does not apply to this method, which has no network of ours")
    from iristools.gpu.networks import on_device

    return on_device(model, device)
