"""iris-downscale: smaller and worse images, or simulated sequences of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from iristools.degradation import Degradation, degrade
from iristools.drift import carried, drifting
from iristools.errors import IrisError
from iristools.files.samples.sample import Sample
from iristools.files.sets import open_samples
from iristools.geometry import Shape
from iristools.resize import resize_mask, scaled_shape
from iristools.runtime.loop import Outcome, attempt, gathered, pack, publish, sharded, transformed
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run
from iristools.walkthrough import walk_through


@dataclass(frozen=True)
class DownscaleOptions:
    """The options of iris-downscale that affect its result."""

    how: Degradation
    size: int | None = None
    factor: float | None = None
    frames: int | None = None
    severity: float = 1
    seed: int = 0

    @property
    def walks(self) -> bool:
        """Whether the frames choose their own size and degradations."""
        return not (self.size or self.factor)

    def shape_of(self, image: np.ndarray) -> Shape:
        if self.size and self.size > max(image.shape):
            raise IrisError(f"its longer side is only {max(image.shape)}; to enlarge it, use iris-sr")
        return scaled_shape(image.shape, self.size / max(image.shape) if self.size else 1 / (self.factor or 1))


def downscale(inputs: Sequence[Path], options: DownscaleOptions, run: Run) -> None:
    source = sharded(open_samples(inputs, *(["eyes"] if options.walks else ["images", "eyes"])), run)
    recorded = {"size": options.size, "factor": options.factor, "frames": options.frames, "seed": options.seed}
    how = {name: value for name, value in vars(options.how).items() if value or name not in ("codec", "quantizer")}
    header = source.header.after(
        "iris-downscale", recorded | ({"severity": options.severity} if options.walks else how)
    )
    if options.frames:
        sequences = parallel_map(partial(sequence_of, options, run), source.samples, run, chunk=1)
        publish(gathered(chain.from_iterable(sequences), source, header, run, each=options.frames), run)
    else:
        publish(transformed(source, partial(_shrunk, options), header, run), run)


def sequence_of(options: DownscaleOptions, run: Run, still: Sample) -> list[Outcome]:
    """The packed frames of a sequence that takes the still's name and capture."""

    def film(still: Sample) -> Outcome:
        frames = enumerate((_walking if options.walks else _drifting)(options, still))
        names = {"sequence": still.key, "image": ""}
        return Outcome(still, [frame.noting(path=f"{still.key}/{n:06d}", frame=n, **names) for n, frame in frames])

    outcome = attempt(film, still)
    return [Outcome(pack(s, run), tried=outcome.tried) for s in outcome.value or [outcome.sample.bare()]]


def _shrunk(options: DownscaleOptions, sample: Sample) -> Sample:
    image = sample.pixels()
    small = degrade(image, options.shape_of(image), options.how, sample.random(options.seed))
    return _recorded(sample, image.shape, small, options.how)


def _recorded(sample: Sample, before: Shape, small: np.ndarray, how: Degradation) -> Sample:
    earlier = sample.row.get("degradation")
    return sample.resized(before, small).noting(
        original_size=sample.row.get("original_size") or "{}x{}".format(*before),
        degradation=f"{earlier}, then {how}" if earlier else str(how),
    )


def _walking(options: DownscaleOptions, still: Sample) -> Iterator[Sample]:
    for eye in walk_through(still.eye(), options.frames or 1, still.random(options.seed), severity=options.severity):
        native_r = min(still.native_r, eye.geometry.iris.r)
        yield still.holding(eye).noting(native_r=native_r, enlarged=eye.geometry.iris.r / native_r)


def _drifting(options: DownscaleOptions, still: Sample) -> Iterator[Sample]:
    image = still.pixels()
    clip = drifting(
        image, shape := options.shape_of(image), options.frames or 1, options.how, still.random(options.seed)
    )
    mask = None if still.mask is None else resize_mask(still.mask_pixels(), shape).astype(np.uint8)
    for picture, motion in zip(*clip, strict=True):
        frame = _recorded(still, image.shape, picture, options.how)
        frame = frame.located(carried(frame.geometry, motion)) if frame.geometry else frame
        yield replace(
            frame, mask=None if mask is None else cv2.warpAffine(mask, motion, shape[::-1], None, cv2.INTER_NEAREST) > 0
        )
