"""The boundaries and the mask of one iris, from a network's view of its surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from iristools.errors import UnusableError
from iristools.geometry import Circle, Geometry, Shape, fit_contour
from iristools.model import Model
from iristools.segmentation.locate import shrunk

NO_EYE = "no open eye found"
SIDE = 96  # of the view
RADIUS = 34  # of the iris in it
ANGLES = (np.arange(48) + 0.5) * (2 * np.pi / 48)
LIMBUS_WEIGHTS = np.where(np.sin(ANGLES) < -0.5, 0.15, 1)  # its top is guessed, under the upper lid
RAY_STEP = 0.5
RAYS = (np.exp(1j * ANGLES)[:, None] * (np.arange(int(SIDE / 2 / RAY_STEP)) + 0.5) * RAY_STEP).astype("c8")


@dataclass(frozen=True)
class Outline:
    geometry: Geometry
    presence: float  # the logit that this is an open eye
    crispness: float  # of the two boundaries, from 0 to 1
    visible: np.ndarray  # the logit of visible iris in the view
    to_image: np.ndarray  # the affine map from the view to the image

    def mask(self, shape: Shape) -> np.ndarray:
        levels = np.clip(128 + 16 * self.visible, 0, 255).astype(np.uint8)
        corners = self.to_image @ [[-1, SIDE + 1], [-1, SIDE + 1], [1, 1]]
        (left, right), (top, bottom) = corners.clip(0, [[shape[1]], [shape[0]]]).astype(int).tolist()
        mask = np.zeros(shape, bool)
        if right > left and bottom > top:  # the view may cover a small part of a frame
            to_box = self.to_image - [[0, 0, left], [0, 0, top]]
            mask[top:bottom, left:right] = cv2.warpAffine(levels, to_box, (right - left, bottom - top)) >= 128
        return mask


def outline(image: np.ndarray, around: Circle, model: Model) -> Outline:
    """Outline the iris that lies roughly at a circle."""
    view, to_image = _view(image, around)
    logits = model.run("outliner", view[None] / np.float32(255))
    pupil, iris = 1 / (1 + np.exp(-np.clip(logits[:2], -30, 30)))
    inner, inner_fit = _boundary(pupil, to_image, 1)
    outer, outer_fit = _boundary(iris, to_image, LIMBUS_WEIGHTS)
    presence = float(logits[3, SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].mean())
    return Outline(Geometry(inner, outer), presence, inner_fit * outer_fit, logits[2], to_image)


def _view(image: np.ndarray, around: Circle) -> tuple[np.ndarray, np.ndarray]:
    step = around.r / RADIUS
    corner = np.array([around.x, around.y]) - step * (SIDE - 1) / 2
    left, top = np.clip(corner - step, 0, np.array(image.shape[::-1]) - 1).astype(int)
    region = image[top : top + int(step * (SIDE + 2)) + 2, left : left + int(step * (SIDE + 2)) + 2]
    small = shrunk(region, 1 / step) if step > 1.3 else region
    scale = np.array(small.shape[::-1]) / region.shape[::-1]
    to_small = np.c_[np.diag(step * scale), (corner - (left, top) + 0.5) * scale - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(small, to_small, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
    return view, np.c_[step * np.eye(2), corner]


def _boundary(disc: np.ndarray, to_image: np.ndarray, weights: np.ndarray | float) -> tuple[Circle, float]:
    """The ellipse around a map of probabilities, and how crisply the map fills it, from 0 to 1."""
    moments = cv2.moments(disc * disc)
    if moments["m00"] < 4:
        raise UnusableError(NO_EYE)
    centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
    along = cv2.remap(disc, RAYS.real + np.float32(centre.real), RAYS.imag + np.float32(centre.imag), 1)
    # The probability summed along a ray is the expected distance to the edge, well below a pixel.
    edge = centre + RAY_STEP * along.sum(axis=1) * np.exp(1j * ANGLES)
    x, y = to_image @ np.stack([edge.real, edge.imag, np.ones(len(edge))])
    return fit_contour(x, y, weights, count=1), float((along * along).sum() / max(along.sum(), 1))
