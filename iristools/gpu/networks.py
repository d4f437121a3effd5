"""A model's networks on a GPU."""

from dataclasses import dataclass, replace

import torch

from iristools.errors import IrisError
from iristools.gpu.batching import Batcher
from iristools.model import Model, Network
from iristools.training.networks.exchange import restore


@dataclass(frozen=True)
class TorchBackend:
    device: str

    def __call__(self, model: Model, part: str) -> Network:
        return Batcher(restore(model, part), self.device)


def on_device(model: Model, device: str) -> Model:
    """The model with its networks run by torch, on a device such as "cuda"."""
    return replace(model, backend=TorchBackend(checked(device)))


def checked(device: str) -> str:
    if device == "cuda" and not torch.cuda.is_available():
        raise IrisError("--device cuda: torch finds no GPU; install its CUDA build, or use --device cpu")
    return device
