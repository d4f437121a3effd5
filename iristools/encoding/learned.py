"""The learned code: a small network for each band, from coarse to fine, and a judge of true resolution."""

from dataclasses import fields

import cv2
import numpy as np

from iristools.encoding.code import Arrays, Band, code_identity, pack_code
from iristools.errors import IrisError, UnusableError
from iristools.geometry import Strip
from iristools.model import Model
from iristools.rubbersheet import resample

GRID = (32, 256)  # of the networks' input
BANDS = {"r7": 0.0, "r13": 9.5, "r26": 19.0, "r53": 38.0}  # the iris radius from which each is filled
VISIBLE = 0.6  # how much of a cell must be
BENEFIT_OF_DOUBT = 1.3  # a capture is taken for this much sharper than the judge says


class Encoder:
    takes = "strips"

    def __init__(self, *, model: Model) -> None:
        if missing := [part for part in (*BANDS, "judge") if part not in model.parts]:
            raise IrisError(f"the model lacks {', '.join(missing)}; train those with iris-train code --init")
        self.model = model
        self.bands = [_band(model.parts[name]) for name in BANDS]
        self.identity = code_identity("learned", self.bands) | {"model": model.digest, "calibrated": True}

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        """Fill the bands that both `native_r` and the strip's own sharpness support."""
        image, mask = resample(content, GRID)
        if not mask.any() or np.ptp(image[mask]) < 2:
            raise UnusableError("no visible iris")
        planes = np.stack([image / 255, mask], dtype=np.float32)
        radius = min(native_r, BENEFIT_OF_DOUBT * self.resolution(planes))
        filled = [
            (self.model.run(name, planes) > 0, _cells(planes[1], (band.rows, band.columns)) > VISIBLE)
            for (name, smallest), band in zip(BANDS.items(), self.bands, strict=True)
            if radius >= smallest
        ]
        return pack_code(self.bands, filled)

    def resolution(self, planes: np.ndarray) -> float:
        """The iris radius, in pixels, at which a sharp image would hold as much detail as this strip."""
        votes = self.model.run("judge", planes)[0]
        return float(32 * 2 ** np.average(votes, weights=_cells(planes[1], votes.shape)))

    def blank(self) -> Arrays:
        return pack_code(self.bands, [])


def _band(part: dict) -> Band:
    stated = part["arguments"] | part["calibration"]
    return Band(**{field.name: stated[field.name] for field in fields(Band)})


def _cells(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_AREA)
