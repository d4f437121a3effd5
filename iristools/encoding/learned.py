"""The learned code: a small network for each band, from coarse to fine, and a judge of true resolution."""

from operator import ge
from typing import Any, NamedTuple

import cv2
import numpy as np

from iristools.encoding.code import Arrays, Band, code_identity, pack_code
from iristools.encoding.symmetry import Symmetry, discounts, mirror_likeness
from iristools.errors import IrisError, UnusableError
from iristools.geometry import Strip
from iristools.model import Model
from iristools.rubbersheet import resample
from iristools.texture import Detail


class Least(NamedTuple):
    """What a strip must have for a band to be filled. The radii are in pixels."""

    native_r: float
    judged_r: float  # as the judge sees the strip
    clarity: float = 0  # noise looks like detail to the judge, but a coarser band averages it away


GRID = (32, 256)  # of the networks' input
# Each band starts a little above the smallest irises that it was trained on. A model may state its own.
BANDS = {"r7": Least(0, 0), "r13": Least(9.5, 9.5), "r26": Least(19, 19), "r106": Least(64, 42)}
SMALLEST = 5.5  # iris radius; below it, all eyes look alike
VISIBLE = 0.6  # how much of a cell the mask must show, so that no lid's edge makes a bit
FRAGILE = 0.35  # a response nearer to zero than this, in standard deviations, flips too easily to give a bit
BURNT = 253  # the grey level from which a sensor has clipped, and shows no texture
LEAST_TEXTURE = 0.15  # the share of the visible cells in which the finest band must see iris
DISCOUNT = 0.8  # the power of the redundancy by which impostors' agreement was found to grow


class Encoder:
    """The default code. `model` is a `code` from iris-train. `wary` guards against defects that eyes share."""

    takes = "strips"

    def __init__(self, *, model: Model, wary: bool = True) -> None:
        model.require(*BANDS, "judge")
        self.model = model
        # The first release's code states none, and so encodes as it always did.
        usual = [model.parts.get(name, {}).get("symmetry", ()) for name in BANDS]
        self.symmetries = [Symmetry(*values) for values in usual] if wary and all(usual) else []
        try:
            self.bands = [band_of(model.parts[name]) for name in BANDS]
        except (KeyError, TypeError):
            raise IrisError(
                f"{model.name}: a band lacks its calibration; run iris-train code --init --steps 0"
            ) from None
        calibrated = all(part.get("calibrated", True) for part in model.parts.values())
        self.identity = code_identity("learned", self.bands) | {"model": model.digest, "calibrated": calibrated}

    def encode(self, content: Strip, native_r: float = np.inf) -> Arrays:
        """A template's arrays, with the bands filled that both `native_r` and the strip's own sharpness support.

        Args:
            content: A strip of any shape.
            native_r: The iris radius in pixels that its information supports.
        """
        image, mask = resample(content, GRID)
        if self.symmetries and image.max() >= BURNT:
            mask = mask & (cv2.erode(image, np.ones((3, 5))) < BURNT)  # specks among clipped pixels are still texture
        if not mask.any() or np.ptp(image[mask]) < 2:
            raise UnusableError("no visible iris")
        if native_r < SMALLEST:
            raise UnusableError("iris too small")
        planes, detail = np.stack([image / 255, mask], dtype=np.float32), Detail(image, mask)
        found = Least(native_r, self.resolution(planes), detail.clarity())
        filled = [name for name in BANDS if all(map(ge, found, self.model.parts[name].get("least", BANDS[name])))]
        codes = [self._code(name, planes) for name in filled]
        if codes[-1].texture < LEAST_TEXTURE or (self.symmetries and detail.is_blank()):
            raise UnusableError("no iris texture")
        trusts = np.zeros((1, len(BANDS)), np.float32)
        for index, (name, code) in enumerate(zip(filled, codes, strict=True)):
            trusts[0, index] = trust(redundancy(code.bits, code.valid)[0], self.model.parts[name]["redundancy"])
        if self.symmetries:
            likeness = mirror_likeness(codes[-1].signs, self._code(filled[-1], planes[..., ::-1].copy()).signs)
            trusts[0, : len(codes)] *= discounts(self.symmetries[: len(codes)], likeness, detail.symmetry())
        return pack_code(self.bands, [code[:2] for code in codes]) | {"trust": trusts}

    def _code(self, band: str, planes: np.ndarray) -> "BandCode":
        return bits_of(self.model.run(band, planes), planes[1], self.model.parts[band]["arguments"]["planes"])

    def resolution(self, planes: np.ndarray) -> float:
        """The iris radius, in pixels, at which a sharp image would hold as much detail as this strip."""
        votes = self.model.run("judge", planes)[0]
        return float(32 * 2 ** np.average(votes, weights=_cells(planes[1], votes.shape)))

    def blank(self) -> Arrays:
        return pack_code(self.bands, []) | {"trust": np.zeros((1, len(BANDS)), np.float32)}


class BandCode(NamedTuple):
    """Every bit has a mask bit of its own, so the network's planes are stacked as the rows of one."""

    bits: np.ndarray  # (1, rows, columns)
    valid: np.ndarray  # (rows, columns)
    texture: float  # the share of the visible cells in which the network sees iris

    @property
    def signs(self) -> np.ndarray:
        """(rows, columns) of ±1, with 0 where masked."""
        return (2 * self.bits[0].view(np.int8) - 1) * self.valid


def bits_of(output: np.ndarray, mask: np.ndarray, planes: int) -> BandCode:
    """From a band's network's output: `planes` responses, and perhaps a logit that each cell shows iris."""
    responses, columns = output[:planes], output.shape[2]
    visible, iris = _cells(mask, output.shape[1:]) > VISIBLE, output[planes:].min(axis=0, initial=1) > 0
    valid = (np.abs(responses) > FRAGILE) & visible & iris
    texture = float(iris[visible].mean()) if visible.any() else 1
    return BandCode((responses > 0).reshape(1, -1, columns), valid.reshape(-1, columns), texture)


def band_of(part: dict[str, Any]) -> Band:
    grid = part["arguments"]
    return Band(grid["planes"] * grid["rows"], grid["columns"], 1, **part["calibration"])


def redundancy(bits: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """How many times fewer independent bits some codes have than bits, along the angle.

    Args:
        bits: Booleans (codes, rows, columns).
        valid: Their masks, which broadcast against them.

    Returns:
        (codes,), 1 for random bits and more for long runs.
    """
    signs = (2 * bits.astype(np.float32) - 1) * valid
    spectra = np.fft.rfft(signs)
    power = (spectra.real**2 + spectra.imag**2).sum(axis=1)
    power = np.concatenate([power, power[:, 1:-1]], axis=1)  # and the negative frequencies
    return (power**2).mean(axis=1) / (power.mean(axis=1) ** 2 + 1e-9)


def trust(found: np.ndarray, usual: float) -> np.ndarray:
    """By how much to discount a code's agreement. Smeared eyes have redundant codes, which agree by chance.

    Args:
        found: The `redundancy` of some codes.
        usual: That up to which a code is trusted in full.

    Returns:
        A factor from 0 to 1 for each code.
    """
    return (usual / np.maximum(found, usual)) ** DISCOUNT


def _cells(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_AREA)
