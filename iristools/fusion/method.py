"""What the methods of fusion have in common: any number of frames, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, TypeVar

import numpy as np

from iristools.errors import IrisError
from iristools.geometry import Strip
from iristools.resize import to_uint8

T = TypeVar("T")
BATCH = 50  # frames that are merged at once, and so held in memory


@dataclass(frozen=True)
class WeightedStrip:
    """Frames that are merged: float32 pixels (rows, columns), and the weight of all the frames behind each."""

    image: np.ndarray
    weight: np.ndarray


class Fusion:
    """A method of fusion. Batches of frames are merged, the merged batches pooled, and the pool finished.

    A method that merges into a WeightedStrip need only define `merge`.
    """

    takes: ClassVar[str] = "strips"

    def merge(self, frames: Sequence[Any]) -> Any:
        """Up to BATCH frames as one."""
        raise NotImplementedError

    def pool(self, merged: Sequence[Any]) -> Any:
        """Results of `merge` or of `pool` as one more of them, in which each counts by its frames."""
        return weighted_mean(merged)

    def finish(self, merged: Any) -> Any:
        return Strip(to_uint8(merged.image), merged.weight > 0)

    def holding(self, held: list[Any], merged: Any) -> list[Any]:
        """Merged batches with one more. When there are too many to hold, the earlier ones are pooled."""
        return [self.pool(held), merged] if len(held) == BATCH else [*held, merged]

    def fuse(self, frames: Iterable[Any]) -> Any:
        """One strip from any number of strips of one shape, or one eye from eyes, as the method `takes`."""
        held: list[Any] = []
        native_r, shapes = 0.0, set[tuple[int, ...]]()
        for batch in batches(frames):
            native_r = max(native_r, *(getattr(frame, "supported_r", frame.native_r) for frame in batch))
            if self.takes == "strips" and len(shapes := shapes | {frame.image.shape for frame in batch}) > 1:
                raise IrisError("the strips differ in size; normalize them to one shape")
            held = self.holding(held, self.merge(batch))
        if not held:
            raise IrisError("there are no frames to fuse")
        return replace(self.finish(self.pool(held) if held[1:] else held[0]), native_r=native_r)


def weighted_mean(strips: Sequence[WeightedStrip]) -> WeightedStrip:
    """Where no strip has weight, their plain mean fills in."""
    total, weights, plain = np.zeros((3, *strips[0].image.shape), np.float32)
    for strip in strips:
        total += strip.image * strip.weight
        weights += strip.weight
        plain += strip.image
    return WeightedStrip(np.divide(total, weights, out=plain / len(strips), where=weights > 0), weights)


def batches(frames: Iterable[T]) -> Iterator[list[T]]:
    """Runs of up to BATCH. The last two are made equal, so that no frame is left to be judged by itself."""
    iterator = iter(frames)
    held = list(islice(iterator, 2 * BATCH))
    while len(held) == 2 * BATCH:
        yield held[:BATCH]
        held = held[BATCH:] + list(islice(iterator, BATCH))
    half = (len(held) + 1) // 2 if len(held) > BATCH else len(held)
    yield from filter(None, (held[:half], held[half:]))
