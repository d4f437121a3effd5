"""The registry's methods, made ready to call: with their models loaded and their options checked."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from iristools.encoding.code import Encoder, Identity
from iristools.errors import IrisError, OptionError
from iristools.files.models import load_model, shipped_with_digest
from iristools.fusion.method import Fusion
from iristools.geometry import Shape
from iristools.limits import check_pixels
from iristools.model import Model
from iristools.registry import ENCODING, FUSION, SUPERRES, Method, Settings
from iristools.superres.context import Context

ModelSource = Model | str | PathLike[str] | None  # a model, its file, or None for the shipped one
Placement = Callable[[Model | None], Model | None]  # moves a method's model to where it is to run


def unmoved(model: Model | None) -> Model | None:
    return model


def model_from(source: ModelSource, *tasks: str) -> Model:
    if not isinstance(source, Model):
        return load_model(None if source is None else Path(source), *tasks)
    if source.task not in tasks:
        raise IrisError(f"{source.name}: a model for {source.task}, not for {' or '.join(tasks)}")
    return source


@dataclass(frozen=True)
class Enlarger:
    """A method of super-resolution with its model and its settings."""

    method: str
    function: Callable[..., np.ndarray]
    model: Model | None
    settings: Settings

    def __call__(self, image: np.ndarray, shape: Shape, context: Context) -> np.ndarray:
        check_pixels(shape)
        return self.function(image, shape, self.model, context, **self.settings)


def make_enlarger(name: str | None, model: ModelSource, settings: Settings, place: Placement = unmoved) -> Enlarger:
    """Without a name, the method is the one that the model is for. `net` also runs a user's ONNX network."""
    names = {method.model: name for name, method in SUPERRES.builtin.items() if method.model} | {"onnx": "net"}
    if name is None:
        model = model_from(model, *names)
        name = names[model.task]
    method = SUPERRES[name]
    loaded = _checked_model(name, method, model, settings, *["onnx"] * (name == "net"))
    return Enlarger(name, method.load(), place(loaded), settings)


def make_fusion(name: str, model: ModelSource, settings: Settings, place: Placement = unmoved) -> Fusion:
    method = FUSION[name]
    return _constructed(method, place(_checked_model(name, method, model, settings)), settings)


def make_encoder(name: str | None, model: ModelSource, settings: Settings, place: Placement = unmoved) -> Encoder:
    """Without a name, a user's ONNX network is `custom`."""
    if name is None and model is not None:
        model = model_from(model, "code", "onnx")
        name = "custom" if model.task == "onnx" else None
    method = ENCODING[name := name or ENCODING.default]
    return _constructed(method, place(_checked_model(name, method, model, settings)), settings)


def encoder_like(wanted: Identity, model: ModelSource, source: object, place: Placement = unmoved) -> Encoder:
    """The encoder that made the templates of `source`, which have this identity."""
    method = ENCODING[wanted["method"]]
    if method.model and not wanted.get("model"):
        raise IrisError(f"{source}: made from arrays; compute the new codes likewise")
    if method.model and model is None and not (model := shipped_with_digest(method.model, wanted["model"])):
        raise IrisError(f"{source}: made with another model ({wanted['model']}); pass that file as --model")
    encoder = _constructed(method, place(_checked_model(wanted["method"], method, model, {})), wanted["parameters"])
    if encoder.identity != wanted:
        raise IrisError(f"{source}: made with another model ({wanted.get('model')}); pass that file as --model")
    return encoder


def _checked_model(name: str, method: Method, model: ModelSource, settings: Settings, *others: str) -> Model | None:
    method.check(f"--method {name}", settings)
    if model is not None and not method.model:
        raise OptionError(f"--model does not apply to --method {name}")
    return model_from(model, method.model, *others) if method.model else None


def _constructed(method: Method, model: Model | None, settings: Settings) -> Any:
    return method.load()(**settings, **({"model": model} if model else {}))
