"""Iris recognition from small images and poor video.

import iristools as it

first, second = (it.encode(it.normalize(it.segment(it.read_image(name)))) for name in ("a.png", "b.png"))
print(it.compare(first, second).matches(fmr=1e-4))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from iristools.api.chain import encode, enlarge, fuse, read_image, segment
    from iristools.api.gallery import Candidate, Gallery
    from iristools.errors import IrisError, UnusableError
    from iristools.geometry import Circle, Eye, Geometry, Strip
    from iristools.matching.template import Match, Template, compare
    from iristools.rubbersheet import normalize

__version__ = "0.2.0"
__all__ = [
    "Candidate", "Circle", "Eye", "Gallery", "Geometry", "IrisError", "Match", "Strip", "Template", "UnusableError",
    "compare", "encode", "enlarge", "fuse", "normalize", "read_image", "segment",
]  # fmt: skip

# Each is imported when a name is first asked for, so that `--help` waits for no library.
_HOMES = ("errors", "geometry", "rubbersheet", "matching.template", "api.chain", "api.gallery")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"iristools.{home}"), name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module 'iristools' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
