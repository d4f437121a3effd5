"""From a frame to its eyes."""

from dataclasses import dataclass, replace

import numpy as np

from iristools.errors import UnusableError
from iristools.geometry import Circle, Eye, Geometry
from iristools.model import Model
from iristools.segmentation.locate import overlap, proposals
from iristools.segmentation.outline import Outline, outline
from iristools.segmentation.refine import refine_pupil, without_outliers

MIN_CONFIDENCE = 0.4
MIN_VISIBLE = 0.15  # of the ring between the boundaries
MIN_RADIUS = 4  # pixels


@dataclass(frozen=True)
class Finding:
    eye: Eye
    confidence: float  # from 0 to 1


def segment(image: np.ndarray, model: Model) -> Finding:
    """The clearest eye in a grey uint8 image. Raises UnusableError, with the reason, if there is none."""
    return find_eyes(image, model, most=1)[0]


def find_eyes(image: np.ndarray, model: Model, *, most: int = 2) -> list[Finding]:
    """Up to `most` open eyes, clearest first. Raises UnusableError, with the reason, if there is none."""
    if np.ptp(image) < 8:
        raise UnusableError("blank image")
    found: list[Finding] = []
    reason = "no eye found"
    for circles in proposals(image, model):
        for circle in circles:
            if len(found) < most and not any(overlap(circle, f.eye.geometry.iris) for f in found):
                try:
                    found.append(_examine(image, circle, model))
                except UnusableError as error:
                    reason = str(error) if reason == "no eye found" else reason
        # Eyes lie ten radii apart, so a frame that one iris nearly fills holds no other.
        if len(found) == most or any(8 * f.eye.geometry.iris.r > max(image.shape) for f in found):
            break
    if not found:
        raise UnusableError(reason)
    return sorted(found, key=lambda finding: -finding.confidence)


def automatic_mask(image: np.ndarray, geometry: Geometry, model: Model) -> np.ndarray:
    """The visible iris between boundaries that are already known."""
    visible = outline(image, geometry.iris, model).mask(image.shape) & geometry.ring(image.shape)
    return without_outliers(image, visible)


def _examine(image: np.ndarray, circle: Circle, model: Model) -> Finding:
    result = outline(image, circle, model)
    iris = result.geometry.iris
    if (
        iris.r >= MIN_RADIUS
        and np.hypot(iris.x - circle.x, iris.y - circle.y) + abs(iris.r - circle.r) > 0.15 * iris.r
    ):
        result = outline(image, iris, model)  # the network is surest of a well-centred view
    _check(result)
    geometry, visible = result.geometry, result.mask(image.shape)
    if np.count_nonzero(visible) < MIN_VISIBLE * np.pi * (geometry.iris.r**2 - geometry.pupil.r**2):
        raise UnusableError("eye closed")
    geometry = replace(geometry, pupil=refine_pupil(image, geometry, visible))
    return Finding(Eye(image, without_outliers(image, visible), geometry), result.confidence)


def _check(result: Outline) -> None:
    pupil, iris = result.geometry.pupil, result.geometry.iris
    nested = np.hypot(pupil.x - iris.x, pupil.y - iris.y) + pupil.r < 0.92 * iris.r
    if result.confidence < MIN_CONFIDENCE or iris.r < MIN_RADIUS or not nested:
        raise UnusableError("no eye found")
