"""Where around the iris two binary codes differ."""

import numpy as np

from iristools.encoding.code import Band, unpack_cells
from iristools.matching.template import Template


def disagreement(probe: Template, reference: Template, rotation: float, rows: int) -> np.ndarray:
    """For each cell of the finest common band, the share of its bits that differ; NaN where none is common.

    Args:
        probe: A template of a binary code.
        reference: Another, on whose grid the result lies.
        rotation: Degrees by which the probe is turned against the reference, as `compare` finds them.
        rows: Of the iris in that band, onto which its planes are folded.
    """
    level = min(int(template.arrays["bands"][0]) for template in (probe, reference)) - 1
    band = Band(**reference.encoder["bands"][level])
    (ours, our_mask), (theirs, their_mask) = (
        [unpack_cells(template.arrays[f"{name}{level}"][0], band) for name in ("code", "mask")]
        for template in (probe, reference)
    )
    shift = -round(rotation * band.columns / 360)
    common = np.broadcast_to(np.roll(our_mask, shift, -1) & their_mask, theirs.shape)
    differing = (np.roll(ours, shift, -1) != theirs) & common
    with np.errstate(invalid="ignore"):
        return differing.reshape(-1, rows, band.columns).sum(axis=0) / common.reshape(-1, rows, band.columns).sum(
            axis=0
        )
