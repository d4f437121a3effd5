"""Super-resolution."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np

    from iristools.geometry import Shape
    from iristools.model import Model
    from iristools.superres.context import Context

# A method's function, and the task of the model that it needs.
METHODS = {
    "net": ("net:enlarge", "net"),
    "srcnn": ("srcnn:enlarge", "srcnn"),
    "sae": ("sae:enlarge", "sae"),
    "pca": ("pca:enlarge", "pca"),
    "bicubic": ("interpolation:bicubic", None),
    "bilinear": ("interpolation:bilinear", None),
}


class Method(Protocol):
    def __call__(self, image: "np.ndarray", shape: "Shape", model: "Model", context: "Context") -> "np.ndarray":
        """A grey uint8 image, enlarged to the shape."""


def method(name: str) -> Method:
    module, function = METHODS[name][0].split(":")
    return getattr(import_module(f"{__name__}.{module}"), function)
