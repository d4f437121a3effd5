"""One template that knows its encoder, and the comparison of two."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from iristools.encoding.code import Arrays, Identity
from iristools.errors import IrisError
from iristools.matching.codes import threshold_at
from iristools.matching.comparison import DECIMALS, Comparator
from iristools.registry import ENCODING, HAMMING, MAX_ROTATION, Setting


@dataclass(frozen=True, eq=False)
class Template:
    """What `encode` makes of an iris. Arrays that do not fit the encoder are refused.

    Attributes:
        encoder: Its `method`, its `parameters`, and the hash of its `model` if it has one.
        arrays: As docs/formats.md lists them for a template file, each for this one template.
    """

    encoder: Identity = field(repr=False)
    arrays: Arrays = field(repr=False)

    def __post_init__(self) -> None:
        if any(len(self.arrays[name]) != 1 for name in self.arrays if "counts" not in self.arrays or name == "counts"):
            raise IrisError("a Template holds the arrays of exactly one template")
        comparator_for(self.encoder, self.arrays, self.arrays)

    @classmethod
    def from_code(cls, code: np.ndarray, mask: np.ndarray | None = None) -> "Template":
        """A template from a code that was computed elsewhere.

        Args:
            code: A vector (length,), which is compared by cosine. Or a map (rows, columns) or (planes, rows,
                columns), whose columns go once around the iris, and whose bits are set where it is above 0.
            mask: For a map, booleans that are true where its bits count, of its shape or (rows, columns).
        """
        from iristools.encoding.custom import arrays_of, identity_of  # with OpenCV, which matching does not need

        code = np.asarray(code)
        if not 1 <= code.ndim <= 3 or code.dtype.kind not in "biuf" or not code.size or not np.isfinite(code).all():
            raise IrisError("a code must hold finite numbers, as (length,), (rows, columns) or (planes, rows, columns)")
        if mask is not None and (code.ndim == 1 or np.shape(mask) not in (code.shape, code.shape[-2:])):
            raise IrisError("a mask must have the shape of its map, or of one plane; a vector has none")
        code = code[None] if code.ndim == 2 else code
        return cls(identity_of(code.shape), arrays_of(code, mask))


@dataclass(frozen=True)
class Match:
    """How two templates compared.

    Attributes:
        distance: Lower is more alike. NaN if one failed, or too little of them is common.
        rotation: Degrees by which the probe is turned against the reference, clockwise on screen.
        bits: How many were compared; for SIFT, the matches.
        calibrated: Whether distances can be turned into false match rates, as the learned code's can.
        max_rotation: The degrees that were searched each way.
    """

    distance: float
    rotation: float
    bits: int
    calibrated: bool = field(repr=False)
    max_rotation: float = field(default=MAX_ROTATION, repr=False)

    def matches(self, fmr: float = 1e-4) -> bool:
        """Whether they show one eye, at a threshold that lets through this fraction of different eyes."""
        if not self.calibrated:
            raise IrisError("these templates are not calibrated; compare the distance with a threshold of your own")
        return self.distance <= threshold_at(fmr, self.max_rotation)


def compare(probe: Template, reference: Template, **options: Any) -> Match:
    """Compare two templates, as `iris-match` does.

    Args:
        probe: A template.
        reference: Another of the same encoder, or else `IrisError` is raised.
        **options: For binary codes, `max_rotation` (degrees each way, by default 24) and `raw` (give the plain
            fractional Hamming distance).
    """
    check_alike(probe.encoder, reference.encoder)
    first = np.zeros(1, int)
    found = comparator_for(probe.encoder, probe.arrays, reference.arrays, **options).compare(first, first).at((0, 0))
    calibrated = bool(probe.encoder.get("calibrated")) and not options.get("raw")
    distance, rotation = float(found.distance.round(DECIMALS)), round(float(found.rotation), 2)
    return Match(distance, rotation, int(found.bits), calibrated, options.get("max_rotation", MAX_ROTATION))


def comparator_for(encoder: Identity, probes: Arrays, references: Arrays, **options: Setting) -> Comparator:
    """The comparator that the registry names for an encoder, with these templates on its two sides."""
    comparator = ENCODING[encoder["method"]].comparator or HAMMING
    comparator.check(f"{encoder['method']} templates", options)
    return comparator.load()(encoder, probes, references, **options)


def check_alike(first: Identity, second: Identity) -> None:
    if first != second:
        names = (
            " ".join(map(str, filter(None, map(e.get, ("method", "model", "parameters"))))) for e in (first, second)
        )
        raise IrisError("the templates have different encoders ({} and {}); encode one `like` the other".format(*names))
