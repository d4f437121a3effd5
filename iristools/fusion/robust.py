"""Our fusion of strips: the frames' consensus, whose detail and mask a small network then restores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iristools.fusion.consensus import DARK, Consensus, consensus, pooled, resized, smoothed, texture_of
from iristools.fusion.method import Fusion
from iristools.geometry import Strip
from iristools.model import Model
from iristools.resize import to_uint8

FINEST = 1.3  # the network changes nothing finer, since the encoder judges true resolution by that detail


@dataclass(frozen=True, kw_only=True)
class Robust(Fusion):
    """`model` is a `fuser`. A single frame comes back as it is."""

    model: Model

    def merge(self, frames: Sequence[Strip]) -> Consensus | Strip:
        return consensus(frames) if frames[1:] else frames[0]

    def pool(self, merged: Sequence[Consensus | Strip]) -> Consensus | Strip:
        """A frame that was alone in its batch has had no others to check it, and adds little."""
        checked = [part for part in merged if isinstance(part, Consensus)]
        if not checked:
            return self.merge([part for part in merged if isinstance(part, Strip)])
        return pooled(checked) if checked[1:] else checked[0]

    def finish(self, merged: Consensus | Strip) -> Strip:
        if isinstance(merged, Strip):
            return merged
        if not (texture := texture_of(merged)):
            return Strip(np.zeros(merged.detail.shape, np.uint8), np.zeros(merged.detail.shape, bool))
        gain, added, logit = resized(self.model.run("fuser", np.stack(texture.evidence)), texture.values.shape)
        change = smoothed(((gain - 1) * texture.values + texture.contrast * added)[None], FINEST)[0]
        return Strip(to_uint8(np.exp(merged.level + (texture.values + change)) - DARK), logit > 0)
