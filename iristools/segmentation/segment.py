"""From a frame to its eyes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from iristools.errors import UnusableError
from iristools.geometry import Circle, Eye, Geometry, Shape
from iristools.model import Model
from iristools.segmentation.locate import Proposal, overlap, proposals
from iristools.segmentation.outline import NO_EYE, RADIUS, Outline, outline
from iristools.segmentation.refine import refine_pupil, without_outliers

MIN_CONFIDENCE = 0.45
DOUBT = 9.5  # of the networks' joint logit: flowers and craters get up to this, and eyes half as much again
UNSURE = (4, 12)  # the outliner's logits between which other sizes are tried
MIN_VISIBLE = 0.15  # of the ring between the boundaries
STEADY = 0.9  # of its confidence, which an eye must keep from frame to frame, or be sought anew
MIN_RADIUS = 4  # pixels


@dataclass(frozen=True)
class Detection:
    eye: Eye
    confidence: float  # from 0 to 1
    logit: float  # the locator's


def segment(image: np.ndarray, model: Model) -> Detection:
    """The clearest eye in a grey uint8 image. Raises UnusableError, with the reason, if there is none."""
    return find_eyes(image, model, most=1)[0]


def find_eyes(image: np.ndarray, model: Model, *, most: int = 2) -> list[Detection]:
    """Up to `most` open eyes, clearest first. Raises UnusableError, with the reason, if there is none."""
    if np.ptp(image) < 8:
        raise UnusableError("blank image")
    found: list[Detection] = []
    for search in proposals(image, model):
        for proposal in search:
            if len(found) < most and not any(overlap(proposal.circle, f.eye.geometry.iris) for f in found):
                with suppress(UnusableError):
                    found.append(_examine(image, proposal, model))
        # Eyes lie ten radii apart, so a frame that one iris nearly fills holds no other.
        if len(found) == most or any(8 * f.eye.geometry.iris.r > max(image.shape) for f in found):
            break
    if not found:
        raise UnusableError(NO_EYE)
    return sorted(found, key=lambda detection: -detection.confidence)


def follow_eyes(image: np.ndarray, before: Sequence[Detection], model: Model) -> list[Detection]:
    """The eyes of the frame before, where they are now, without a search. Empty unless all are found, as clearly."""
    try:
        found = [_examine(image, Proposal(last.eye.geometry.iris, last.logit), model) for last in before]
    except UnusableError:
        return []
    steady = all(now.confidence > STEADY * last.confidence for now, last in zip(found, before, strict=True))
    return found if steady else []


def automatic_mask(image: np.ndarray, geometry: Geometry, model: Model) -> np.ndarray:
    """The visible iris between boundaries that are already known."""
    visible = outline(image, geometry.iris, model).mask(image.shape) & geometry.ring(image.shape)
    return without_outliers(image, visible)


def _examine(image: np.ndarray, proposal: Proposal, model: Model) -> Detection:
    result = _centred(image, proposal.circle, model)
    if UNSURE[0] < result.presence < UNSURE[1]:  # most often a faint limbus has misled the locator about the size
        iris = result.geometry.iris
        others = (_centred(image, replace(iris, r=zoom * iris.r), model) for zoom in (1.3, 0.8))
        result = max(result, *others, key=lambda candidate: candidate.presence)
    evidence = result.presence + 2 * min(proposal.logit, 2)
    confidence = result.crispness * (1 + float(np.tanh((evidence - DOUBT) / 4))) / 2
    geometry, visible = result.geometry, result.mask(image.shape)
    shut = np.count_nonzero(visible) < MIN_VISIBLE * np.pi * (geometry.iris.r**2 - geometry.pupil.r**2)
    if confidence < MIN_CONFIDENCE or shut or not _plausible(geometry, image.shape):
        raise UnusableError(NO_EYE)
    if geometry.iris.r > RADIUS:  # the image has more detail than the network saw
        geometry = replace(geometry, pupil=refine_pupil(image, geometry, visible))
    return Detection(Eye(image, without_outliers(image, visible), geometry), confidence, proposal.logit)


def _centred(image: np.ndarray, guess: Circle, model: Model) -> Outline:
    """The outline near a guess, made again if that was well off: the network is surest of a centred view."""
    result = outline(image, guess, model)
    iris = result.geometry.iris
    off = np.hypot(iris.x - guess.x, iris.y - guess.y) + abs(iris.r - guess.r) > 0.15 * iris.r
    return outline(image, iris, model) if off and result.presence > 0 else result


def _plausible(geometry: Geometry, shape: Shape) -> bool:
    pupil, iris = geometry.pupil, geometry.iris
    nested = np.hypot(pupil.x - iris.x, pupil.y - iris.y) + pupil.r < 0.92 * iris.r
    return bool(nested and MIN_RADIUS <= iris.r <= max(shape))
