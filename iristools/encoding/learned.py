"""The learned code: a small network for each band, from coarse to fine, and a judge of true resolution."""

import cv2
import numpy as np

from iristools.encoding.code import Arrays, Band, code_identity, pack_code
from iristools.errors import UnusableError
from iristools.geometry import Strip
from iristools.model import Model
from iristools.rubbersheet import resample

GRID = (32, 256)  # of the networks' input
# A band is filled from this `native_r`, and from this resolution as the judge sees it.
BANDS = {"r7": (0, 0), "r13": (9.5, 9.5), "r26": (19, 19), "r106": (64, 42)}
SMALLEST = 5.5  # iris radius; below it, all eyes look alike
VISIBLE = 0.6  # how much of a cell must be
FRAGILE = 0.35  # a response nearer to zero than this, in standard deviations, gives no bit


class Encoder:
    takes = "strips"

    def __init__(self, *, model: Model) -> None:
        model.require(*BANDS, "judge")
        self.model = model
        self.bands = [_band(model.parts[name]) for name in BANDS]
        self.identity = code_identity("learned", self.bands) | {"model": model.digest, "calibrated": True}

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        """Fill the bands that both `native_r` and the strip's own sharpness support."""
        image, mask = resample(content, GRID)
        if not mask.any() or np.ptp(image[mask]) < 2:
            raise UnusableError("no visible iris")
        if native_r < SMALLEST:
            raise UnusableError("iris too small")
        planes = np.stack([image / 255, mask], dtype=np.float32)
        judged = self.resolution(planes)
        supported = [name for name, least in BANDS.items() if native_r >= least[0] and judged >= least[1]]
        filled = [self._bits(name, planes) for name in supported]
        trusts = [
            trust(redundancy(*code)[0], self.model.parts[name]["redundancy"])
            for name, code in zip(supported, filled, strict=True)
        ]
        return pack_code(self.bands, filled) | {"trust": _padded(trusts)}

    def resolution(self, planes: np.ndarray) -> float:
        """The iris radius, in pixels, at which a sharp image would hold as much detail as this strip."""
        votes = self.model.run("judge", planes)[0]
        return float(32 * 2 ** np.average(votes, weights=_cells(planes[1], votes.shape)))

    def _bits(self, band: str, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every bit has a mask bit of its own, so the network's planes are stacked as rows of one."""
        response = self.model.run(band, planes)
        valid = (np.abs(response) > FRAGILE) & (_cells(planes[1], response.shape[1:]) > VISIBLE)
        columns = response.shape[2]
        return (response > 0).reshape(1, -1, columns), valid.reshape(-1, columns)

    def blank(self) -> Arrays:
        return pack_code(self.bands, []) | {"trust": _padded([])}


def redundancy(bits: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """For codes (n, rows, columns): how many times fewer independent bits they have than bits, along the angle."""
    signs = (2 * bits.astype(np.float32) - 1) * valid
    spectra = np.fft.rfft(signs)
    power = (spectra.real**2 + spectra.imag**2).sum(axis=1)
    power = np.concatenate([power, power[:, 1:-1]], axis=1)  # and the negative frequencies
    return (power**2).mean(axis=1) / (power.mean(axis=1) ** 2 + 1e-9)


def trust(found: np.ndarray, usual: float) -> np.ndarray:
    """By how much to discount a code's agreement. Smeared eyes have redundant codes, which agree by chance."""
    return (usual / np.maximum(found, usual)) ** 0.8


def _padded(trusts: list[np.ndarray]) -> np.ndarray:
    return np.array([trusts + [0] * (len(BANDS) - len(trusts))], np.float32)


def _band(part: dict) -> Band:
    grid = part["arguments"]
    return Band(grid["planes"] * grid["rows"], grid["columns"], 1, **part["calibration"])


def _cells(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_AREA)
