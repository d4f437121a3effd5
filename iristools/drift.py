"""A simulated clip of an eye that is held before a camera, and never quite still."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from iristools.codecs import through_codec
from iristools.degradation import Degradation, degrade
from iristools.geometry import Circle, Geometry, Shape
from iristools.resize import resize

OVERSAMPLING = 4  # of the picture that is moved, against the frames
STEP = 0.5  # standard deviation of the drift from frame to frame, in pixels of the frames
ROLL = 0.15  # likewise, in degrees
APPROACH = 0.003  # standard deviation of the growth from frame to frame
RETURN = 0.97  # how much of its pose the eye keeps from frame to frame, so that a long clip stays in view


class Clip(NamedTuple):
    frames: list[np.ndarray]  # grey uint8
    motions: np.ndarray  # (frames, 2, 3): the affine map from the still, at the frames' size, to each frame


def drifting(
    image: np.ndarray, shape: Shape, frames: int, how: Degradation, rng: np.random.Generator, *, step: float = STEP
) -> Clip:
    """Frames of `shape`, in which a grey image drifts, rolls and comes nearer or goes away."""
    fine = resize(image.astype(np.float32), (OVERSAMPLING * shape[0], OVERSAMPLING * shape[1]))
    centre = (np.array(shape[::-1]) - 1) / 2
    pose, growth, motions, pictures = np.zeros(4), rng.normal(0, APPROACH), [], []
    for _ in range(frames):
        pose = RETURN * pose + rng.normal((0, 0, 0, growth), (step, step, ROLL, 0))
        motion = cv2.getRotationMatrix2D(centre.tolist(), pose[2], 1 + pose[3]) + np.c_[np.zeros((2, 2)), pose[:2]]
        pictures.append(degrade(moved(fine, motion), shape, how, rng))
        motions.append(motion)
    return Clip(through_codec(pictures, how.codec, how.quantizer) if how.codec else pictures, np.array(motions))


def moved(fine: np.ndarray, motion: np.ndarray, scale: int = OVERSAMPLING) -> np.ndarray:
    """A picture that is `scale` times as large as a clip's frames, after one of its motions."""
    shift = scale * motion[:, 2] + (scale - 1) / 2 * (1 - motion[:, :2].sum(axis=1))
    return cv2.warpAffine(
        fine, np.c_[motion[:, :2], shift], fine.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    )


def carried(geometry: Geometry, motion: np.ndarray) -> Geometry:
    """Boundaries after one of a clip's motions."""

    def follow(circle: Circle) -> Circle:
        x, y = (motion @ (circle.x, circle.y, 1)).tolist()
        return replace(circle, x=x, y=y, r=circle.r * float(np.hypot(*motion[0, :2])))

    return Geometry(follow(geometry.pupil), follow(geometry.iris))
