"""The part of iris-prep that keeps each sequence to one eye."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, groupby
from typing import IO

from iristools.encoding.learned import GRID, Encoder
from iristools.errors import UnusableError
from iristools.files.models import load_model
from iristools.files.samples.sample import Sample, capture_hash
from iristools.geometry import Eye
from iristools.matching.continuity import Continuity, Glimpse
from iristools.rubbersheet import normalize
from iristools.runtime.loop import Outcome
from iristools.runtime.run import log

DETAIL = 30  # the iris radius at which frames are compared: finer bands ask for more exact outlines
UNRECOGNISED = "not recognised as the eye of its sequence"


@cache
def _encoder() -> Encoder:
    return Encoder(model=load_model(None, "code"), wary=False)


def glimpse_of(eye: Eye, confidence: float) -> Glimpse | None:
    with suppress(UnusableError):
        code = _encoder().encode(normalize(eye, GRID), min(eye.supported_r, DETAIL))
        return Glimpse(code, complex(*eye.geometry.pupil.shape[:2]), confidence)
    return None


def separated(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Each further eye of a sequence as a sequence of its own. An outcome's value is its glimpse, if it has one."""
    for _, frames in groupby(outcomes, lambda outcome: outcome.sample.sequence):
        if (first := next(rest := iter(frames))).sample.key == first.sample.sequence:
            yield from (first, *rest)
            continue
        with tempfile.TemporaryFile() as spool:
            yield from _separated(chain([first], rest), spool)


def _separated(frames: Iterable[Outcome], spool: IO[bytes]) -> Iterator[Outcome]:
    continuity = Continuity(_encoder().identity)
    for frame in frames:
        continuity.see(frame.value)
        pickle.dump(frame, spool)

    def again() -> Iterator[Outcome]:
        spool.seek(0)
        return (pickle.load(spool) for _ in continuity.seen)

    numbers = list(continuity.eyes(frame.value for frame in again()))
    count = 1 + max(filter(None, numbers), default=0)
    if count > 1:
        log.warning("%s shows %d eyes in turn, which become unlabelled sequences", next(again()).sample.sequence, count)
    for eye in range(count):
        for number, frame in zip(numbers, again(), strict=True):
            if (number or 0) == eye:
                sample = frame.sample.failed(UNRECOGNISED) if number is None else frame.sample
                yield replace(frame, sample=_renamed(sample, eye) if count > 1 else sample, value=None)


def _renamed(sample: Sample, eye: int) -> Sample:
    """Nothing tells which of the eyes a label meant."""
    sequence = f"{sample.sequence}-{eye + 1}"
    return sample.noting(
        sequence=sequence, eye="", subject="", capture=capture_hash(sequence, sample.row.get("capture", "").encode())
    )
