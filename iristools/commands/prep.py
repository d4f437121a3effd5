"""iris-prep: images and videos to eyes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from iristools.alignment import align, is_whole
from iristools.commands.devices import placement
from iristools.commands.labelling import Labelling
from iristools.commands.separation import separated
from iristools.commands.sequences import (
    EVERY_FRAME,
    Frame,
    FrameSearch,
    cut_up,
    measured,
    screened,
    tracked,
    video_frames,
)
from iristools.errors import IrisError, UnreadableError, UnusableError
from iristools.files.foreign.annotations import Annotation, Circles, mask_files
from iristools.files.images import decode_mask, read_file
from iristools.files.models import load_model
from iristools.files.samples.columns import GEOMETRY
from iristools.files.samples.patterns import suggestions
from iristools.files.samples.plain import PlainSet, is_video
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.sources import digest
from iristools.geometry import Eye, Shape, Strip
from iristools.model import Model
from iristools.resize import fitted_mask
from iristools.runtime.loop import Outcome, attempt, gathered, pack, publish, sharded
from iristools.runtime.parallel import batched, parallel_map
from iristools.runtime.run import Run, log
from iristools.segmentation.from_mask import boundaries_of
from iristools.segmentation.segment import automatic_mask, segment

STILLS, FOLLOWED = 8, 25  # that a worker takes at a time. A video is searched anew after so many frames


@dataclass(frozen=True)
class PrepOptions:
    labelling: Labelling = field(default_factory=Labelling)
    circles: Path | None = None
    masks: Path | None = None
    model: Path | None = None
    align: bool = False
    whole: bool = False
    frames: range = EVERY_FRAME  # of each video
    cut: int | None = None  # frames in each of the sequences into which a longer one is cut
    both_eyes: bool = False  # of a still
    strips: bool = False  # the images are unwrapped already


@dataclass(frozen=True)
class Still:
    """An image, with what the user knows of it."""

    sample: Sample
    annotation: Annotation | None
    mask: Path | None


class Given:
    """The user's circles and masks, for images whose keys start below the folders `root`."""

    def __init__(self, circles: Path | None, masks: Path | None, root: Sequence[str]) -> None:
        self.circles = Circles(circles, root) if circles else None
        self.masks, self._mask_folder = mask_files(masks, root) if masks else None, masks

    def claimed(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """Every image claims its own, even one that --subjects or --shard drops, so that no other can take it."""
        for sample in samples:
            if self.circles:
                self.circles.entry(sample.key)
            if self.masks:
                self.masks.find(sample.key)
            yield sample

    def still(self, sample: Sample) -> Still:
        mask = self.masks.find(sample.key) if self.masks else None
        if self.masks and mask is None:
            raise IrisError(f"{self._mask_folder}: no mask for {sample.key}; name each as its image, folders included")
        return Still(sample, self.circles.find(sample.key) if self.circles else None, mask)


@dataclass(frozen=True)
class Preparation:
    model: Model
    options: PrepOptions
    run: Run

    def __call__(self, tasks: Sequence[Still | Frame]) -> list[Outcome | Frame]:
        search = FrameSearch(self.model, self.finish, self.run)
        return [search(task) if isinstance(task, Frame) else self._outcome(task) for task in tasks]

    def _outcome(self, task: Still) -> Outcome:
        outcome = attempt(partial(self._still, task), task.sample)
        sample = outcome.sample
        if not sample.ok and sample.image is not None:  # kept for people to look at, but not as its source was
            stale = dict.fromkeys((*GEOMETRY, "confidence"), "")
            sample = Sample(sample.row | stale, sample.pixels()) if outcome.tried else sample.bare()
        return replace(outcome, sample=pack(sample, self.run))

    def finish(self, sample: Sample, eye: Eye) -> Outcome:
        """Record an eye, aligned if asked for."""
        native_r = eye.geometry.iris.r / sample.enlarged
        if self.options.whole and not is_whole(eye.geometry, eye.image.shape):
            return Outcome(sample.bare().noting(status="excluded", reason="not whole"))
        if self.options.align:
            eye = align(eye)
            native_r = min(native_r, eye.geometry.iris.r)
            stale = {name: "" for name in ("original_size", "degradation") if name in sample.row}
            sample = sample.noting(enlarged=eye.geometry.iris.r / native_r, **stale)
        if not eye.mask.any():
            raise UnusableError("no visible iris")
        return measured(sample.holding(eye).noting(native_r=native_r), replace(eye, native_r=native_r))

    def _still(self, task: Still, sample: Sample) -> Outcome:
        image, given = sample.iris_pixels(), task.annotation
        mask = _given_mask(task.mask, image.shape) if task.mask else None
        if self.options.strips:
            return Outcome(sample.holding(Strip(image, np.ones(image.shape, bool) if mask is None else mask)))
        if given is None and mask is None:
            found = segment(image, self.model)
            return self.finish(sample.noting(confidence=round(found.confidence, 3)), found.eye)
        if given is None:
            assert mask is not None
            return self.finish(sample, Eye(image, mask, boundaries_of(mask, image, self.model)))
        if given.geometry is None:
            raise UnusableError("no circles given")
        pupil = given.geometry.pupil
        if not (0 <= pupil.x < image.shape[1] and 0 <= pupil.y < image.shape[0]):
            raise IrisError("its pupil lies outside the image; are the circles for this image size?")
        if mask is None:
            mask = given.mask(image.shape) if given.lids else automatic_mask(image, given.geometry, self.model)
        return self.finish(sample, Eye(image, mask, given.geometry))


def prep(inputs: Sequence[Path], options: PrepOptions, run: Run) -> None:
    publish(prepared(open_samples(inputs, "images", "eyes"), options, run), run)


def prepared(source: SampleSet, options: PrepOptions, run: Run) -> SampleSet:
    labelling = options.labelling
    if source.plain and len(source.plain.keys) > 1 and not (labelling.labels or labelling.pattern):
        _explain_labels(source.plain)
    given = Given(options.circles, options.masks, source.plain.root.parts if source.plain else ())
    count = None if labelling.subjects else source.count
    source = sharded(replace(source, samples=labelling.apply(given.claimed(source.samples)), count=count), run)
    segmenter = load_model(options.model, "segmenter")
    files = {"circles": options.circles, "masks": options.masks, "labels": labelling.labels}
    recorded: dict[str, object] = {}
    recorded |= (
        {name: digest(path) if path.is_file() else True for name, path in files.items() if path}
        | {"model": segmenter.digest, "align": options.align, "whole": options.whole, "sequences": labelling.sequences}
        | {"subjects": labelling.subjects, "pattern": labelling.pattern and labelling.pattern.pattern}
    )
    recorded |= {"cut": options.cut, "both_eyes": options.both_eyes or None, "strips": options.strips or None}
    recorded["frames"] = None if options.frames == EVERY_FRAME else str(options.frames)
    work = Preparation(placement(run)(segmenter) or segmenter, options, run)
    runs = _runs(_tasks(source.samples, given, options), STILLS if run.device == "cpu" else 1)
    results = chain.from_iterable(parallel_map(work, runs, run, chunk=1))
    outcomes = separated(screened(tracked(results), by_folder=labelling.sequences))
    header = source.header.after("iris-prep", recorded, kind="strips" if options.strips else "eyes")
    return gathered(cut_up(outcomes, options.cut) if options.cut else outcomes, source, header, run)


def _given_mask(path: Path, shape: Shape) -> np.ndarray:
    try:
        return fitted_mask(decode_mask(read_file(path)), shape)
    except UnreadableError as error:
        raise UnreadableError(f"its mask {path}: {error}") from None


def _explain_labels(plain: PlainSet) -> None:
    if plain.label_origin:
        log.info("labels from %s", plain.label_origin)
        return
    for line in ("no labels, since the folders can be read in several ways:", *suggestions(plain.keys)):
        log.warning("%s", line)


def _runs(tasks: Iterable[Still | Frame], stills: int) -> Iterator[list[Still | Frame]]:
    """Tasks as a worker takes them: so many stills, or the frames of one video in which an eye is followed."""
    for video, group in groupby(tasks, lambda task: task.video.key if isinstance(task, Frame) else None):
        yield from batched(group, FOLLOWED if video else stills)


def _tasks(samples: Iterable[Sample], given: Given, options: PrepOptions) -> Iterator[Still | Frame]:
    for sample in samples:
        if not is_video(sample):
            yield Frame(sample, 0, None) if options.both_eyes and sample.ok else given.still(sample)
        elif given.circles or given.masks or options.strips:
            raise IrisError(f"{sample.key}: --circles, --masks and --strips are for images, not videos")
        else:
            yield from video_frames(sample, options.frames)
