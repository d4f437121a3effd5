"""One template that knows its encoder, and the comparison of two."""

from dataclasses import dataclass, field

import numpy as np

from iristools.encoding.code import Arrays, Identity
from iristools.errors import IrisError
from iristools.matching.codes import threshold_at
from iristools.matching.comparison import DECIMALS, Comparator
from iristools.registry import ENCODING, HAMMING, Setting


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


@dataclass(frozen=True)
class Match:
    """How two templates compared.

    Attributes:
        distance: Lower is more alike. NaN if one failed, or too little of them is common.
        rotation: Degrees by which the probe is turned against the reference, clockwise on screen.
        bits: How many were compared; for SIFT, the matches.
        calibrated: Whether distances can be turned into false match rates, as the learned code's can.
    """

    distance: float
    rotation: float
    bits: int
    calibrated: bool = field(repr=False)

    def matches(self, fmr: float = 1e-4) -> bool:
        """Whether they show one eye, at a threshold that lets through this fraction of different eyes."""
        if not self.calibrated:
            raise IrisError("these templates are not calibrated; compare the distance with a threshold of your own")
        return self.distance <= threshold_at(fmr)


def compare(probe: Template, reference: Template, **options: Setting) -> Match:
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
    return Match(float(found.distance.round(DECIMALS)), round(float(found.rotation), 2), int(found.bits), calibrated)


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
