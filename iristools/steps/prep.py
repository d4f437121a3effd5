"""iris-prep: images and videos to eyes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from iristools.alignment import align, is_whole
from iristools.errors import IrisError, UnreadableError, UnusableError
from iristools.files.annotations import Annotation, Circles, mask_files
from iristools.files.columns import GEOMETRY
from iristools.files.images import decode_mask, read_file
from iristools.files.models import load_model
from iristools.files.plain import is_video
from iristools.files.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.sources import digest
from iristools.geometry import Eye, Shape
from iristools.model import Model
from iristools.resize import resize_mask
from iristools.segmentation.segment import automatic_mask, segment
from iristools.steps.driver import Outcome, attempt, pack, publish, sharded
from iristools.steps.labelling import Labelling
from iristools.steps.parallel import parallel_map
from iristools.steps.run import Run, log
from iristools.steps.sequences import Frame, find_in_frame, measured, screened, tracked, video_frames


@dataclass(frozen=True)
class Still:
    """An image, with what the user knows of it."""

    sample: Sample
    annotation: Annotation | None
    mask: Path | None


@dataclass(frozen=True)
class Preparation:
    model: Model
    align: bool
    whole: bool
    run: Run

    def __call__(self, task: Still | Frame) -> Outcome | Frame:
        if isinstance(task, Frame):
            return find_in_frame(task, self.model, self.finish, self.run)
        outcome = attempt(partial(self._still, task), task.sample)
        sample = outcome.sample
        if not sample.ok and sample.image is not None:  # kept for people to look at, but not as its source was
            stale = dict.fromkeys((*GEOMETRY, "confidence"), "")
            sample = Sample(sample.row | stale, sample.pixels()) if outcome.tried else sample.bare()
        return replace(outcome, sample=pack(sample, self.run))

    def finish(self, sample: Sample, eye: Eye) -> Outcome:
        """Record an eye, aligned if asked for."""
        native_r = eye.geometry.iris.r / sample.enlarged
        if self.whole and not is_whole(eye.geometry, eye.image.shape):
            return Outcome(sample.bare().noting(status="excluded", reason="not whole"))
        if self.align:
            eye = align(eye)
            native_r = min(native_r, eye.geometry.iris.r)
            stale = {name: "" for name in ("original_size", "degradation") if name in sample.row}
            sample = sample.noting(enlarged=eye.geometry.iris.r / native_r, **stale)
        if not eye.mask.any():
            raise UnusableError("no visible iris")
        return measured(sample.holding(eye).noting(native_r=native_r), eye)

    def _still(self, task: Still, sample: Sample) -> Outcome:
        image, given = sample.pixels(), task.annotation
        mask = _given_mask(task.mask, image.shape) if task.mask else None
        if given is None:
            found = segment(image, self.model)
            eye = found.eye if mask is None else replace(found.eye, mask=mask)
            return self.finish(sample.noting(confidence=round(found.confidence, 3)), eye)
        if given.geometry is None:
            raise UnusableError("no circles given")
        pupil = given.geometry.pupil
        if not (0 <= pupil.x < image.shape[1] and 0 <= pupil.y < image.shape[0]):
            raise IrisError("its pupil lies outside the image; are the circles for this image size?")
        if mask is None:
            mask = given.mask(image.shape) if given.lids else automatic_mask(image, given.geometry, self.model)
        return self.finish(sample, Eye(image, mask, given.geometry))


def prep(
    inputs: Sequence[Path],
    labelling: Labelling,
    run: Run,
    *,
    circles: Path | None,
    masks: Path | None,
    model: Path | None,
    align: bool,
    whole: bool,
) -> None:
    source = open_samples(inputs, "images", "eyes")
    if source.label_origin and not (labelling.labels or labelling.pattern):
        log.info("labels from %s", source.label_origin)
    count = None if labelling.subjects else source.count
    source = sharded(replace(source, samples=labelling.apply(source.samples), count=count), run)
    segmenter = load_model(model, "segmenter", device=run.device)
    files = {"circles": circles, "masks": masks, "labels": labelling.labels}
    options = {name: digest(path) if path.is_file() else True for name, path in files.items() if path}
    header = source.header.after(
        "iris-prep",
        options
        | {"model": segmenter.digest, "align": align, "whole": whole, "sequences": labelling.sequences}
        | {"subjects": labelling.subjects, "pattern": labelling.pattern and labelling.pattern.pattern},
        kind="eyes",
    )
    tasks = _tasks(source.samples, circles, masks)
    results = parallel_map(Preparation(segmenter, align, whole, run), tasks, run)
    publish(screened(tracked(results), by_folder=labelling.sequences), source, header, run)


def _given_mask(path: Path, shape: Shape) -> np.ndarray:
    """A mask of the whole image. It may have been squeezed into a square, as networks' outputs often are."""
    try:
        mask = decode_mask(read_file(path))
    except UnreadableError as error:
        raise UnreadableError(f"its mask {path}: {error}") from None
    stretch = mask.shape[0] * shape[1] / (mask.shape[1] * shape[0])
    if abs(stretch - 1) > 0.05 and mask.shape[0] != mask.shape[1]:
        raise IrisError(f"{path} has other proportions; give masks of the whole images, not of strips")
    return resize_mask(mask, shape)


def _tasks(samples: Iterable[Sample], circles: Path | None, masks: Path | None) -> Iterator[Still | Frame]:
    annotations, mask_paths = circles and Circles(circles), masks and mask_files(masks)
    for sample in samples:
        if is_video(sample):
            if circles or masks:
                raise IrisError(f"{sample.key}: --circles and --masks are for images, not videos")
            yield from video_frames(sample)
            continue
        mask = mask_paths.find(sample.key) if mask_paths else None
        if masks and mask is None:
            raise IrisError(f"{masks}: no mask for {sample.key}; name each mask as its image is named")
        yield Still(sample, annotations.find(sample.key) if annotations else None, mask)
