"""What the methods of fusion have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from iristools.geometry import Strip
from iristools.resize import to_uint8


@dataclass(frozen=True)
class Layer:
    """A frame, or several that are already merged: float32 pixels, and the weight behind each."""

    image: np.ndarray
    weight: np.ndarray

    def strip(self) -> Strip:
        return Strip(to_uint8(self.image), self.weight > 0)


class Fusion:
    """Merged layers can be merged again, so a sequence of any length is fused in bounded memory."""

    task: ClassVar[str | None] = None  # of the `model` that its constructor takes

    def layer(self, strip: Strip) -> Layer:
        return Layer(strip.image.astype(np.float32), strip.mask.astype(np.float32))

    def merge(self, layers: Sequence[Layer]) -> Layer:
        raise NotImplementedError

    def fuse(self, strips: Sequence[Strip]) -> Strip:
        """One strip from several of one shape."""
        return self.merge([self.layer(strip) for strip in strips]).strip()
