"""The two boundaries of an iris from a mask of its visible part, which lids and glints have bitten into."""

from collections.abc import Callable

import cv2
import numpy as np

from iristools.errors import UnusableError
from iristools.geometry import Circle, Geometry, fit_circle, fit_contour
from iristools.model import Model
from iristools.segmentation.outline import outline

TRIALS = 400  # triples of edge points: enough if a quarter of the points lie on the boundary
POINTS = 400  # of an edge, at most
TOLERANCE = 0.02  # of the mask's half width, within which a point lies on a circle
INSIDE = 0.08  # likewise, how far within the mask's hull the pupil's edge must be, to be told from lashes
SIDES = 0.75  # the cosine beyond which a point of the limbus counts in full: lids hide the top and the bottom

Allowed = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of circles' complex centres and their radii


def boundaries_of(mask: np.ndarray, image: np.ndarray, model: Model) -> Geometry:
    """Fitted to a boolean mask of the image's shape. The segmenter is asked only for a pupil that it leaves in."""
    filled = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8), anchor=(0, 0))
    mask = mask if np.count_nonzero(filled) < 20 else mask & (cv2.dilate(filled, np.ones((5, 5), np.uint8)) > 0)
    across, down = np.argwhere(mask[:, 1:] != mask[:, :-1]), np.argwhere(mask[1:] != mask[:-1])
    edge = np.r_[across @ (1j, 1) + 0.5, down @ (1j, 1) + 0.5j]
    if len(edge) < 20:
        raise UnusableError("no visible iris")
    hull = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32)), 1)
    depth, half = cv2.distanceTransform(np.pad(hull, 1), cv2.DIST_L2, 3)[1:-1, 1:-1], np.ptp(np.nonzero(mask)[1]) / 2
    depths = depth[edge.imag.astype(int), edge.real.astype(int)]
    middle, tolerance = complex(*np.argwhere(hull).mean(axis=0)[::-1]), max(TOLERANCE * half, 0.7)
    hidden = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)

    def is_pupil(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
        rows, columns = (
            np.clip(c, 0, n - 1).astype(int) for c, n in zip((centres.imag, centres.real), mask.shape, strict=True)
        )
        empty = hidden[rows, columns] > 0.8 * radii
        central = (np.abs(centres.real - middle.real) < 0.4 * half) & (np.abs(centres.imag - middle.imag) < 0.8 * half)
        return empty & central & (np.abs(radii / half - 0.47) < 0.35)

    rim = _on_best_circle(edge[depths > INSIDE * half], is_pupil, tolerance)
    pupil = fit_contour(rim.real, rim.imag, count=1) if len(rim) > 10 else None
    centre = complex(pupil.x, pupil.y) if pupil else middle

    def is_limbus(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
        return (np.abs(centres - centre) < (0.2 if pupil else 0.5) * radii) & (np.abs(radii / half - 1.1) < 0.17)

    outer = edge[depths < 2 + tolerance]
    sideways = np.abs((outer - centre).real) > SIDES * np.abs(outer - centre)
    limbus = _on_best_circle(np.r_[outer, outer[sideways].repeat(3)], is_limbus, 1.5 * tolerance)
    if len(limbus) < 10:
        raise UnusableError("the mask is no part of a ring")
    iris = fit_circle(limbus.real, limbus.imag)
    pupil = pupil or outline(image, iris, model).geometry.pupil
    if pupil.r >= iris.r:
        raise UnusableError("the mask is no part of a ring")
    return Geometry(pupil, iris)


def _on_best_circle(points: np.ndarray, allowed: Allowed, tolerance: float) -> np.ndarray:
    """Of complex points, those on the allowed circle that passes through most, by random triples."""
    if len(points) < 3:
        return points[:0]
    rng = np.random.default_rng(0)
    a, b, c = rng.choice(points, (3, TRIALS))
    with np.errstate(all="ignore"):
        ratio = (c - a) / (b - a)
        centres = np.nan_to_num(
            a + (b - a) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag), nan=-1, posinf=-1, neginf=-1
        )
    centres = centres[kept := allowed(centres, np.abs(centres - a))]
    if not len(centres):
        return points[:0]
    radii = np.abs(centres - a[kept])
    votes = (np.abs(np.abs(rng.permutation(points)[:POINTS] - centres[:, None]) - radii[:, None]) < tolerance).sum(
        axis=1
    )
    circle = Circle(centres[best := votes.argmax()].real, centres[best].imag, radii[best])
    for _ in range(2):
        near = points[np.abs(np.abs(points - complex(circle.x, circle.y)) - circle.r) < 1.5 * tolerance]
        circle = fit_circle(near.real, near.imag)
    return near
