"""Our fusion of strips: the frames' consensus, whose detail and mask a small network then restores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iristools.fusion.consensus import COARSE, DARK, Consensus, consensus, pooled, resized, smoothed, texture_of
from iristools.fusion.method import Fusion
from iristools.geometry import Strip
from iristools.model import Model
from iristools.resize import to_uint8
from iristools.rubbersheet import resample
from iristools.texture import Detail

FINEST = 1.3  # the network changes nothing finer, since the encoder judges true resolution by that detail
ENOUGH = 10  # clear frames of a batch, beyond which further ones add nothing
CLEAR, LARGE = 0.8, 40  # the clarity and the iris radius of such a frame


@dataclass(frozen=True, kw_only=True)
class Robust(Fusion):
    """`model` is a `fuser`. A single frame comes back as it is."""

    model: Model

    def merge(self, frames: Sequence[Strip]) -> Consensus | Strip:
        return consensus(_worth_fusing(frames)) if frames[1:] else frames[0]

    def pool(self, merged: Sequence[Consensus | Strip]) -> Consensus | Strip:
        """A frame that was alone in its batch has had no others to check it, and adds little."""
        checked = [part for part in merged if isinstance(part, Consensus)]
        if not checked:
            return self.merge([part for part in merged if isinstance(part, Strip)])
        return pooled(checked) if checked[1:] else checked[0]

    def finish(self, merged: Consensus | Strip) -> Strip:
        if isinstance(merged, Strip):
            return merged
        if merged.coded > 0.5:  # registering and sharpening would bring out the codec's errors, which a mean softens
            return Strip(to_uint8(np.exp(merged.plain) - DARK), merged.seen > 0.5)
        if not (texture := texture_of(merged)):
            return Strip(np.zeros(merged.detail.shape, np.uint8), np.zeros(merged.detail.shape, bool))
        gain, added, logit = resized(self.model.run("fuser", np.stack(texture.evidence)), texture.values.shape)
        change = smoothed(((gain - 1) * texture.values + texture.contrast * added)[None], FINEST)[0]
        return Strip(to_uint8(np.exp(merged.level + (texture.values + change)) - DARK), logit > 0)


def _worth_fusing(frames: Sequence[Strip]) -> Sequence[Strip]:
    """All the frames while noise or size leaves something to gain, or else the best of each stretch of them."""
    if len(frames) < 2 * ENOUGH or min(frame.native_r for frame in frames) < LARGE:
        return frames
    coarse = [resample(frame, COARSE) for frame in frames]
    merits = np.array([_merit(*frame) for frame in coarse])
    best = [stretch[merits[stretch].argmax()] for stretch in np.array_split(np.arange(len(frames)), ENOUGH)]
    return (
        [frames[index] for index in best]
        if np.median([Detail(*coarse[i]).clarity() for i in best]) >= CLEAR
        else frames
    )


def _merit(image: np.ndarray, mask: np.ndarray) -> float:
    """How much texture a frame shows: its middle detail, with glints and lashes counting for little."""
    detail = np.abs(image[:, 3:] - image[:, :-3]) / (image[:, 3:] + DARK)
    return float(np.minimum(detail, 0.05)[mask[:, 3:] & mask[:, :-3]].sum())
