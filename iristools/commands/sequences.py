"""The parts of iris-prep that are particular to sequences: frames in, and a screened track for each eye out."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from iristools import limits
from iristools.alignment import surroundings
from iristools.commands.separation import glimpse_of
from iristools.errors import UnreadableError, UnusableError
from iristools.files.samples.sample import Sample, capture_hash
from iristools.files.sources import digest
from iristools.files.video import read_frames
from iristools.geometry import Circle, Eye
from iristools.matching.continuity import Glimpse
from iristools.model import Model
from iristools.runtime.loop import UNREADABLE, Outcome, pack
from iristools.runtime.parallel import batched
from iristools.runtime.run import Run
from iristools.segmentation.locate import shrunk
from iristools.segmentation.outline import NO_EYE
from iristools.segmentation.screening import frame_measures, screen
from iristools.segmentation.segment import Detection, find_eyes, follow_eyes
from iristools.segmentation.tracking import EYES, Tracker

EVERY_FRAME = range(limits.FRAMES)
THUMBNAIL = 160  # pixels of a frame with no eye, which are kept for people to look at
NEIGHBOURS = 64  # frames among which one is judged dark or blurred
REACH = 2  # iris radii of a frame that are kept around each eye


@dataclass(frozen=True)
class Frame:
    """One frame of a video: first its pixels, and after the search what was found in it."""

    video: Sample
    stream: int
    index: int | None  # None for a still that is searched for both eyes
    eyes: tuple[tuple[Circle, Outcome], ...] = ()  # each with its place in the whole frame
    reason: str = ""  # why there are none


def video_frames(video: Sample, wanted: range) -> Iterator[Frame]:
    path = video.image
    assert isinstance(path, Path)
    counts = Counter[int]()
    try:
        for stream, index, pixels in read_frames(path):
            if not counts:
                video = video.noting(capture=digest(path))
            counts[stream] += 1
            if index in wanted:
                yield Frame(replace(video, image=pixels), stream, index, reason="damaged frame" * (pixels is None))
            if min(counts.values()) > wanted.stop:
                break
        if counts[0] <= wanted.start:
            yield Frame(video.bare(), 0, counts[0], reason=f"it ends before frame {wanted.start}")
    except UnreadableError as error:
        yield Frame(video.bare(), 0, counts[0], reason=f"{UNREADABLE}{error}")


@dataclass
class FrameSearch:
    """Finds the eyes in a few frames in a row. After a search, it follows them for as long as it can."""

    model: Model
    finish: Callable[[Sample, Eye], Outcome]
    run: Run
    last: dict[int, list[Detection]] = field(default_factory=dict)  # for each stream, all the eyes that it has shown

    def __call__(self, frame: Frame) -> Frame:
        if frame.reason:
            return frame
        try:
            video = frame.video if frame.index is not None else frame.video.loaded()
            pixels, video, eyes = video.iris_pixels(), video.bare(), []
        except UnreadableError as error:
            return replace(frame, video=frame.video.bare(), reason=f"{UNREADABLE}{error}")
        try:
            for found in self._eyes(pixels, frame.stream):
                iris = found.eye.geometry.iris
                sample = _numbered(video, frame).noting(
                    frame_x=round(iris.x, 1), frame_y=round(iris.y, 1), confidence=round(found.confidence, 3)
                )
                outcome = self.finish(sample, surroundings(found.eye, REACH))
                eyes.append((iris, replace(outcome, sample=pack(outcome.sample, self.run))))
        except UnusableError as error:
            thumbnail = replace(video, image=shrunk(pixels, min(THUMBNAIL / max(pixels.shape), 1)))
            return replace(frame, video=pack(thumbnail, self.run), eyes=tuple(eyes), reason=str(error))
        return replace(frame, video=video, eyes=tuple(eyes))

    def _eyes(self, pixels: np.ndarray, stream: int) -> list[Detection]:
        before = self.last.get(stream, [])
        found = follow_eyes(pixels, before, self.model) or find_eyes(pixels, self.model, most=EYES)
        self.last[stream] = max(found, before, key=len)
        return found


def _numbered(sample: Sample, frame: Frame) -> Sample:
    return sample if frame.index is None else sample.noting(frame=frame.index)


def cut_up(outcomes: Iterable[Outcome], length: int) -> Iterator[Outcome]:
    """Each sequence as several of so many frames. They keep their captures, which tell that they belong together."""
    for sequence, frames in groupby(outcomes, lambda outcome: outcome.sample.sequence):
        for index, outcome in enumerate(frames):
            name = sequence if outcome.sample.key == sequence else f"{sequence}/{index // length:04d}"
            yield replace(outcome, sample=outcome.sample.noting(sequence=name))


class Appraisal(NamedTuple):
    measures: tuple[float, float]  # for `screened`
    glimpse: Glimpse | None  # for `separated`


def measured(sample: Sample, eye: Eye) -> Outcome:
    """An outcome with an Appraisal, if the sample is a frame."""
    if sample.sequence == sample.key and "frame" not in sample.row:
        return Outcome(sample)
    return Outcome(sample, Appraisal(frame_measures(eye), glimpse_of(eye, float(sample.row.get("confidence") or 1))))


def tracked(results: Iterable[Outcome | Frame]) -> Iterator[Outcome]:
    """Stills as they are, and each video as one sequence after another."""

    def video_of(result: Outcome | Frame) -> str | None:
        return result.video.key if isinstance(result, Frame) else None

    for video, group in groupby(results, video_of):
        same_kind: Iterable[Any] = group
        yield from _tracks(same_kind) if video else same_kind


def screened(outcomes: Iterable[Outcome], *, by_folder: bool) -> Iterator[Outcome]:
    """Fail the frames that are much darker or more blurred than their neighbours. The others keep their glimpses."""
    for _, sequence in groupby(outcomes, lambda outcome: outcome.sample.sequence):
        recording = ""
        for part in batched(sequence, NEIGHBOURS):
            recording = recording or part[0].sample.row.get("capture", "")
            reasons = iter(screen([outcome.value.measures for outcome in part if outcome.value]))
            for outcome in part:
                sample = outcome.sample.noting(recording=recording) if by_folder else outcome.sample
                reason = outcome.value and next(reasons)
                glimpse = outcome.value.glimpse if outcome.value and not reason else None
                yield Outcome(sample.failed(reason) if reason else sample, glimpse, outcome.tried)


def _tracks(frames: Iterable[Frame]) -> Iterator[Outcome]:
    """The frames wait on disk: only the video's end tells how many eyes it shows."""
    trackers, seen, count = defaultdict[int, Tracker](Tracker), Counter[tuple[int, int]](), 0
    with tempfile.TemporaryFile() as spool:
        for frame in frames:
            if frame.reason.startswith(UNREADABLE) and not count:
                yield Outcome(frame.video.noting(image="").failed(frame.reason))
                return
            numbers = trackers[frame.stream].assign([iris for iris, _ in frame.eyes])
            pickle.dump((frame, numbers), spool)
            count += 1
            seen.update((frame.stream, number) for number in numbers)
        # Something that is seen far more rarely than an eye is not the other eye.
        most = {stream: max(seen[stream, number] for number in range(EYES)) for stream in sorted(trackers)}
        real = [(s, n) for s in most for n in range(EYES) if 10 * seen[s, n] >= most[s] and (most[s] or n == 0)]
        for name, (stream, number) in enumerate(real):
            spool.seek(0)
            for frame, numbers in (pickle.load(spool) for _ in range(count)):
                if frame.stream == stream:
                    lost = Outcome(_numbered(frame.video, frame).failed(frame.reason or NO_EYE))
                    found = (outcome for (_, outcome), n in zip(frame.eyes, numbers, strict=True) if n == number)
                    yield _named(next(chain(found, [lost])), frame, f"eye{name}", several=len(real) > 1)


def _named(outcome: Outcome, frame: Frame, track: str, *, several: bool) -> Outcome:
    video, sample = frame.video, outcome.sample
    key = f"{video.key}/{track}" + ("" if frame.index is None else f"/{frame.index:06d}")
    capture = capture_hash(f"{video.key}/{track}", video.row["capture"].encode())
    eye = video.row.get("eye", "")
    sample = sample.noting(
        path=key,
        image="",
        sequence=f"{video.key}/{track}",
        eye=f"{eye}/{track}" if eye and several else eye,
        capture=capture,
        recording=capture,
    )
    return replace(outcome, sample=sample.named())
