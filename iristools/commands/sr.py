"""iris-sr: small images to large ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from iristools.api.methods import Enlarger, make_enlarger
from iristools.commands.devices import placement
from iristools.errors import IrisError
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.tables import Row, number
from iristools.geometry import Shape
from iristools.registry import Settings
from iristools.runtime.loop import publish, sharded, transformed
from iristools.runtime.run import Run
from iristools.superres.context import Context
from iristools.superres.sizing import eye_region, target_shape

LARGE = 64  # the iris radius from which a still has about all the pixels that a strip takes


@dataclass(frozen=True)
class Enlargement:
    enlarger: Enlarger
    size: int | None = None
    factor: float | None = None

    def __call__(self, sample: Sample) -> Sample:
        sample, shape = self.planned(sample)
        image = sample.pixels()
        if max(shape) <= max(image.shape):
            return sample
        large = self.enlarger(image, shape, Context(sample.geometry, sample.row.get("degradation", "")))
        return sample.resized(image.shape, large).noting(original_size="", degradation="")

    def original_shape(self, row: Row) -> Shape | None:
        """That from before iris-downscale, unless the options ask for another."""
        original = re.fullmatch(r"(\d+)x(\d+)", row.get("original_size", ""))
        if original and not self.factor and self.size in (None, max(map(int, original.groups()))):
            return int(original[1]), int(original[2])
        return None

    def planned(self, sample: Sample) -> tuple[Sample, Shape]:
        """The sample, decoded and perhaps cut to the eye's region, and the shape to give it."""
        image = sample.pixels()
        sample = Sample(sample.row, image, sample.mask)
        if original := self.original_shape(sample.row):
            return sample, original
        if self.size or self.factor:
            return sample, target_shape(image.shape, self.size, self.factor)
        if sample.geometry is None:
            raise IrisError("nothing tells how large to make it; give --size or --factor, or run iris-prep first")
        region, shape = eye_region(eye := sample.eye())
        return (sample if region is eye else sample.holding(region)), shape


def enlarge(
    inputs: Sequence[Path],
    run: Run,
    *,
    method: str | None,
    model: Path | None,
    settings: Settings,
    size: int | None,
    factor: float | None,
) -> None:
    enlargement = Enlargement(make_enlarger(method, model, settings, placement(run)), size, factor)
    publish(enlarged(sharded(open_samples(inputs, "images", "eyes"), run), enlargement, run), run)


def enlarged(source: SampleSet, enlargement: Enlargement, run: Run) -> SampleSet:
    enlarger = enlargement.enlarger
    options: dict[str, object] = {"method": enlarger.method, "model": enlarger.model and enlarger.model.digest}
    options |= {"size": enlargement.size, "factor": enlargement.factor, **enlarger.settings}
    return transformed(source, enlargement, source.header.after("iris-sr", options), run)


def with_small_stills_enlarged(source: SampleSet, run: Run) -> SampleSet:
    """The default chain's step. Frames stay as they are, since fusion restores them better."""
    enlarger = make_enlarger(None, None, {}, placement(run))
    options = {"method": enlarger.method, "model": enlarger.model and enlarger.model.digest, "stills_under": LARGE}
    return transformed(source, partial(_if_small, Enlargement(enlarger)), source.header.after("iris-sr", options), run)


def _if_small(enlargement: Enlargement, sample: Sample) -> Sample:
    is_small_still = sample.key == sample.sequence and number(sample.row, "iris_r") < LARGE
    return enlargement(sample) if is_small_still else sample
