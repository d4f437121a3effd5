"""The 1-D log-Gabor phase code of Masek (2003)."""

from collections.abc import Sequence

import numpy as np

from iristools.encoding.code import Arrays, Band, code_identity, pack_code
from iristools.errors import UnusableError
from iristools.geometry import Strip
from iristools.rubbersheet import resample


class Encoder:
    """Two bits of phase for each cell, from a filter along the angle.

    `wavelength` is in degrees, so that it holds on any grid; the paper protocol's 18 of 240 columns is 27°.
    `bandwidth` is σ/f.
    """

    takes = "strips"

    def __init__(self, *, shape: Sequence[int] = (20, 240), wavelength: float = 27.0, bandwidth: float = 0.5) -> None:
        self.band = Band(shape[0], shape[1], planes=2)
        self.identity = code_identity(
            "loggabor", [self.band], shape=list(shape), wavelength=wavelength, bandwidth=bandwidth
        )
        cycles = np.arange(1, shape[1] // 2 + 1)
        self.filter = np.zeros(shape[1], np.float32)
        self.filter[cycles] = np.exp(-(np.log(cycles * wavelength / 360) ** 2) / (2 * np.log(bandwidth) ** 2))

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        image, mask = resample(content, (self.band.rows, self.band.columns))
        if not mask.any():
            raise UnusableError("no visible iris")
        response = np.fft.ifft(np.fft.fft(np.where(mask, image - image[mask].mean(), 0)) * self.filter)
        mask = mask & (np.abs(response) > 1e-3)  # a flat row has no phase, and would match any other
        return pack_code([self.band], [(np.stack([response.real > 0, response.imag > 0]), mask)])

    def blank(self) -> Arrays:
        return pack_code([self.band], [])
