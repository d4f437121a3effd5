"""Between torch modules and the ONNX networks in a model, whose weights keep the modules' names."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from iristools.errors import IrisError
from iristools.model import Model
from iristools.training.networks.autoencoder import AutoEncoder
from iristools.training.networks.coder import Coder
from iristools.training.networks.fuser import Fuser
from iristools.training.networks.restorer import Restorer
from iristools.training.networks.srcnn import Srcnn
from iristools.training.networks.unet import UNet

ARCHITECTURES = {kind.__name__: kind for kind in (AutoEncoder, Coder, Fuser, Restorer, Srcnn, UNet)}
FREE_AXES = {"AutoEncoder": (1,), "Coder": (), "Fuser": ()}  # the others take any rows and columns


def build(part: dict[str, Any]) -> nn.Module:
    return ARCHITECTURES[part["architecture"]](**part["arguments"])


def export(network: Any) -> np.ndarray:
    """A network on the CPU as ONNX bytes."""
    axes = {axis: f"axis{axis}" for axis in FREE_AXES.get(type(network).__name__, (2, 3))}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (network.example(),),
            file,
            input_names=["input"],
            dynamic_axes={"input": axes},
            opset_version=17,
            do_constant_folding=False,  # which would merge and rename the weights
            dynamo=False,
        )
    return np.frombuffer(file.getvalue(), np.uint8)


def restore(model: Model, part: str) -> nn.Module:
    """One of a model's networks, ready to evaluate."""
    model.require(part)
    try:
        graph = onnx.load_from_string(model.arrays[part].tobytes()).graph
        weights = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
        # Equal tensors are stored once.
        weights |= {
            n.output[0]: weights[n.input[0]] for n in graph.node if n.op_type == "Identity" and n.input[0] in weights
        }
        network = build(model.parts[part])
        state = network.state_dict()
        optional = {name: value for name, value in state.items() if "num_batches" in name or name.startswith("gate.")}
        network.load_state_dict({name: (optional | weights)[name] for name in state})
    except (KeyError, TypeError, RuntimeError):
        raise IrisError(f"the model's network {part} is not one that this version of iristools builds") from None
    return network.eval()
