"""Our fusion: the frames' consensus, whose detail and mask a small network then restores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from iristools.fusion.consensus import consensus, resized, smoothed
from iristools.fusion.method import Fusion, Layer
from iristools.geometry import Strip
from iristools.model import Model

FINEST = 1.3  # the network changes nothing finer, since the encoder judges true resolution by that detail


@dataclass(frozen=True)
class Restored(Layer):
    """It is the consensus that is merged further, so that a long sequence is restored only once."""

    restored: Layer

    def strip(self) -> Strip:
        return self.restored.strip()


@dataclass(frozen=True, kw_only=True)
class Robust(Fusion):
    task: ClassVar[str] = "fuser"
    model: Model

    def merge(self, layers: Sequence[Layer]) -> Layer:
        if len(layers) == 1:
            return layers[0]
        if not (found := consensus(layers)):
            return Layer(layers[0].image, 0 * layers[0].weight)
        gain, added, logit = resized(self.model.run("fuser", found.evidence), found.texture.shape)
        plain = found.layer(found.texture, found.calm)
        change = smoothed(((gain - 1) * found.texture + found.contrast * added)[None], FINEST)[0]
        restored = found.layer(found.texture + change, logit > 0)
        return Restored(plain.image, plain.weight, restored)
