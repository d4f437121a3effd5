"""iris-normalize: eyes to strips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from iristools import rubbersheet
from iristools.errors import IrisError, UnusableError
from iristools.files.counterparts import Counterparts
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.geometry import Shape
from iristools.runtime.loop import Outcome, gathered, packed_attempt, publish, sharded
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run

Task = tuple[Sample, Sample | None]  # a sample, and the image to put in the place of its own


def normalize(inputs: Sequence[Path], run: Run, *, shape: Shape, sampling: str, like: Path | None) -> None:
    if like:
        images, lender = open_samples(inputs, "images", "eyes"), Counterparts(like, "eyes")
        found = {lender.find(image).key: image for image in images.samples}
        lender.check_all_found()
        source = replace(images, header=lender.header, samples=lender.samples.values())
    else:
        source, found = open_samples(inputs, "eyes"), {}
    publish(normalized(sharded(source, run), run, shape, sampling, found), run)


def normalized(
    source: SampleSet,
    run: Run,
    shape: Shape = rubbersheet.SHAPE,
    sampling: str = "bilinear",
    images: Mapping[str, Sample] | None = None,
) -> SampleSet:
    """The strips of a set of eyes. By key, `images` may stand in for their own."""
    options = {"shape": shape, "sampling": sampling, "like": bool(images) or None}
    tasks = ((sample, images.get(sample.key) if images else None) for sample in source.samples)
    outcomes = parallel_map(partial(_outcome, shape, sampling, run), tasks, run, chunk=16)
    return gathered(outcomes, source, source.header.after("iris-normalize", options, kind="strips"), run)


def _outcome(shape: Shape, sampling: str, run: Run, task: Task) -> Outcome:
    def unwrap(sample: Sample) -> Sample:
        eye = (_borrowed(sample, task[1]) if task[1] else sample).eye()
        strip = rubbersheet.normalize(eye, shape, sampling=sampling)
        if not strip.mask.any():
            raise UnusableError("no visible iris")
        return sample.holding(strip).noting(native_r=strip.native_r)

    return packed_attempt(run, unwrap, task[0])


def _borrowed(sample: Sample, other: Sample) -> Sample:
    if not other.ok:
        raise UnusableError(other.row.get("reason") or "failed")
    before, image = sample.pixels().shape, other.pixels()
    scale = max(image.shape) / max(before)
    if abs(min(before) * scale - min(image.shape)) > max(scale, 1):
        raise IrisError("the image has other proportions than its sample in --like; is it the right set?")
    return sample.resized(before, image)
