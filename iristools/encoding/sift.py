"""SIFT keypoints in the iris ring, which is not unwrapped."""

import cv2
import numpy as np

from iristools.alignment import RADIUS, align
from iristools.encoding.code import Arrays
from iristools.errors import UnusableError
from iristools.geometry import Eye
from iristools.resize import resize_mask


class Encoder:
    """At most `keypoints`, the strongest. Iris texture is faint, so `contrast` is below Lowe's 0.04."""

    takes = "eyes"

    def __init__(self, *, keypoints: int = 400, contrast: float = 0.01) -> None:
        self.keypoints, self.contrast = keypoints, contrast
        self.identity = {"method": "sift", "parameters": {"keypoints": keypoints, "contrast": contrast}}

    def encode(self, content: Eye, native_r: float = RADIUS) -> Arrays:
        eye = align(content)
        ring = resize_mask(eye.mask, eye.image.shape) & eye.geometry.ring(eye.image.shape)
        sift = cv2.SIFT.create(contrastThreshold=self.contrast)
        found, descriptors = sift.detectAndCompute(eye.image, ring.astype(np.uint8))
        if len(found) < 2:
            raise UnusableError("no keypoints in the iris")
        strongest = np.argsort([-point.response for point in found], kind="stable")[: self.keypoints]
        points = np.array([point.pt for point in found]) - (eye.geometry.pupil.x, eye.geometry.pupil.y)
        return _template(points[strongest], descriptors[strongest])

    def blank(self) -> Arrays:
        return _template(np.empty((0, 2)), np.empty((0, 128)))


def _template(points: np.ndarray, descriptors: np.ndarray) -> Arrays:
    return {
        "counts": np.array([len(points)], np.int32),
        "points": points.astype(np.float32),
        "descriptors": descriptors.astype(np.uint8),
    }
