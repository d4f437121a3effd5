"""Masked binary codes in one band or several, and how they are packed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

Arrays = dict[str, np.ndarray]  # one template or many: those of many are joined along the first axis
Identity = dict[str, Any]  # of an encoder: its `method`, its `parameters`, and for codes their `bands`

SIGMA = 0.01  # in calibrated codes, the distance 0.5 − z·SIGMA lets through the FMR of a normal deviate z


@dataclass(frozen=True)
class Band:
    """A grid of cells around the iris, each with `planes` code bits and one mask bit.

    A pair that differs in the fraction d of the n bits compared, out of N, has the distance
    0.5 − gain · ((0.5 − d) · (n / N) ** exponent − offset). The defaults are Daugman's rescaling. If the
    templates have a `trust` for each band, both trusts multiply 0.5 − d.
    """

    rows: int
    columns: int
    planes: int
    exponent: float = 0.5
    gain: float = 1.0
    offset: float = 0.0

    @property
    def words(self) -> int:
        return -(-self.rows * self.columns // 64)


class Encoder(Protocol):
    """A method. Its constructor takes its model, if any, and the `parameters` of its identity."""

    takes: str  # "strips" or "eyes"

    identity: Identity  # what two templates must share to be compared

    def encode(self, content: Any, native_r: float) -> Arrays:
        """The template of a Strip or an Eye whose information supports that iris radius."""

    def blank(self) -> Arrays:
        """The template of a failed sample."""


def code_identity(method: str, bands: Sequence[Band], **parameters: Any) -> Identity:
    """The identity of an encoder of binary codes. `parameters` are its constructor's, and must survive JSON."""
    return {"method": method, "parameters": parameters, "bands": [asdict(band) for band in bands]}


def pack_code(bands: Sequence[Band], filled: Sequence[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    """One template from the bits (planes, rows, columns) and masks (rows, columns) of its coarsest bands.

    Band b becomes `code{b}` (1, planes, words) and `mask{b}` (1, words), and `bands` counts those filled.
    """
    arrays: Arrays = {"bands": np.array([len(filled)], np.uint8)}
    for index, band in enumerate(bands):
        code, mask = np.zeros((1, band.planes, band.words), np.uint64), np.zeros((1, band.words), np.uint64)
        if index < len(filled):
            bits, valid = filled[index]
            code[0], mask[0] = pack_cells(bits & valid), pack_cells(valid)
        arrays |= {f"code{index}": code, f"mask{index}": mask}
    return arrays


def pack_cells(cells: np.ndarray) -> np.ndarray:
    """Booleans (…, rows, columns) as uint64 (…, words), lowest bit first.

    The cells go column by column, so that turning the iris turns the string of bits.
    """
    flat = np.swapaxes(cells, -1, -2).reshape(*cells.shape[:-2], -1)
    packed = np.zeros((*flat.shape[:-1], -(-flat.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-flat.shape[-1] // 8)] = np.packbits(flat, axis=-1, bitorder="little")
    return packed.view("<u8")


def unpack_cells(words: np.ndarray, band: Band) -> np.ndarray:
    """The inverse of `pack_cells`."""
    flat = np.unpackbits(words.view(np.uint8), axis=-1, count=band.rows * band.columns, bitorder="little")
    return np.swapaxes(flat.reshape(*words.shape[:-1], band.columns, band.rows), -1, -2).view(bool)
