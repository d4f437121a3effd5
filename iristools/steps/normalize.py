"""iris-normalize: eyes to strips."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from iristools import rubbersheet
from iristools.errors import IrisError, UnusableError
from iristools.files.sample import Sample
from iristools.files.sets import Counterparts, open_samples
from iristools.geometry import Shape
from iristools.steps.driver import Outcome, packed_attempt, publish, sharded
from iristools.steps.parallel import parallel_map
from iristools.steps.run import Run

Task = tuple[Sample, Sample | None]  # a sample, and the image to put in the place of its own


def normalize(inputs: Sequence[Path], run: Run, *, shape: Shape, sampling: str, like: Path | None) -> None:
    options = {"shape": shape, "sampling": sampling, "like": like and True}
    if like:
        images, lender = open_samples(inputs, "images", "eyes"), Counterparts(like, "eyes")
        found = {lender.find(image).key: image for image in images.samples}
        lender.check_all_found()
        source = replace(images, header=lender.header, samples=lender.samples.values())
    else:
        source, found = open_samples(inputs, "eyes"), {}
    source = sharded(source, run)
    tasks = ((sample, found.get(sample.key)) for sample in source.samples)
    outcomes = parallel_map(partial(_outcome, shape, sampling, run), tasks, run, chunk=16)
    publish(outcomes, source, source.header.after("iris-normalize", options, kind="strips"), run)


def _outcome(shape: Shape, sampling: str, run: Run, task: Task) -> Outcome:
    def unwrap(sample: Sample) -> Sample:
        eye = (_borrowed(sample, task[1]) if task[1] else sample).eye()
        strip = rubbersheet.normalize(eye, shape, sampling=sampling)
        if not strip.mask.any():
            raise UnusableError("no visible iris")
        return sample.holding(strip).noting(native_r=min(sample.native_r, eye.geometry.iris.r))

    return packed_attempt(run, unwrap, task[0])


def _borrowed(sample: Sample, other: Sample) -> Sample:
    if not other.ok:
        raise UnusableError(other.row.get("reason") or "failed")
    before, image = sample.pixels().shape, other.pixels()
    scale = max(image.shape) / max(before)
    if abs(min(before) * scale - min(image.shape)) > max(scale, 1):
        raise IrisError("the image has other proportions than its sample in --like; is it the right set?")
    return sample.resized(before, image)
