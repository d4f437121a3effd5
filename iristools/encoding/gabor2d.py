"""Daugman's 2-D Gabor phase code, at three scales as in OSIRIS."""

from collections.abc import Sequence

import cv2
import numpy as np

from iristools.encoding.code import Arrays, Band, code_identity, pack_code
from iristools.errors import UnusableError
from iristools.geometry import Strip
from iristools.resize import resize_mask
from iristools.rubbersheet import resample

GRID = (32, 256)  # on which the filters run
ANGULAR_SIGMA = 0.45  # of the wavelength
RADIAL_SIGMA = 1.2  # rows of the grid


class Encoder:
    """Two bits of phase for each cell and wavelength. `wavelengths` are in degrees."""

    takes = "strips"

    def __init__(self, *, shape: Sequence[int] = (8, 256), wavelengths: Sequence[float] = (14.0, 24.0, 40.0)) -> None:
        self.band = Band(shape[0], shape[1], planes=2 * len(wavelengths))
        self.identity = code_identity("gabor2d", [self.band], shape=list(shape), wavelengths=list(wavelengths))
        self.grid = max(GRID[0], shape[0]), shape[1]
        self.radial = _radial_weights(self.grid[0], shape[0])
        cycles, centres = np.fft.fftfreq(shape[1], 1 / shape[1]), 360 / np.array(wavelengths)[:, None, None]
        spread = centres / (2 * np.pi * ANGULAR_SIGMA)
        gaussians = np.exp(-0.5 * ((cycles - centres) / spread) ** 2)
        self.filters = (gaussians - gaussians[..., :1] * np.exp(-0.5 * (cycles / spread) ** 2)).astype("f4")

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        image, mask = resample(content, self.grid)
        if not mask.any():
            raise UnusableError("no visible iris")
        means = (image * mask).sum(axis=1, keepdims=True) / np.maximum(mask.sum(axis=1, keepdims=True), 1)
        texture = np.where(mask, image - means, 0).astype(np.float32)
        cells = (self.band.rows, self.band.columns)
        response = np.fft.ifft(np.fft.fft(self.radial @ texture) * self.filters)
        valid = resize_mask(mask, cells) & (np.abs(response).max(axis=0) > 1e-3)
        return pack_code([self.band], [(np.concatenate([response.real > 0, response.imag > 0]), valid)])

    def blank(self) -> Arrays:
        return pack_code([self.band], [])


def _radial_weights(before: int, after: int) -> np.ndarray:
    """The matrix that smooths a grid's rows, and takes them to the code's."""
    smooth = cv2.GaussianBlur(np.eye(before, dtype=np.float32), (1, 0), 0, sigmaY=RADIAL_SIGMA * before / GRID[0])
    return cv2.resize(smooth, (before, after))
