"""Fitting a band's distance so that impostors fall on a normal tail, with the encoder's and the matcher's own code."""

import logging
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from iristools.encoding.code import SIGMA, Band, pack_code
from iristools.encoding.learned import BandCode, redundancy, trust
from iristools.errors import IrisError
from iristools.matching.codes import CodeComparator

UNSEEN_CAMERA_MARGIN = 1.08  # how much better impostors agreed on a database that was left out of training
# Numbers of couples of different eyes. It is these that count, however many images each eye has.
FEWEST_COUPLES = 500  # that say anything about a rate of one in ten thousand
ENOUGH_COUPLES = 5000  # to show that a threshold may be laxer than it was
DEVIATES = (2.3, 5.2)  # the false match rates 10⁻² and 10⁻⁷, between which a stricter line must be stricter


class Views(NamedTuple):
    """Coded views of eyes, with an entry in each array for each code."""

    codes: Sequence[BandCode]
    eye: np.ndarray
    camera: np.ndarray
    uses_band: np.ndarray  # false for a sharp view in a coarse band: two of those would meet in a finer one


def calibrated(
    probes: Views, references: Views, usual_share: float, earlier: dict[str, Any], *, changed: bool
) -> dict[str, Any]:
    """What to store beside a band.

    Args:
        probes: Views of eyes that the network has not learnt.
        references: Views of other eyes, or the same object.
        usual_share: The share of the references whose redundancy is to count as usual.
        earlier: What was stored before. Few eyes can only make it stricter.
        changed: Whether the network has changed since then.
    """
    found = [
        np.concatenate([redundancy(code.bits, code.valid) for code in views.codes]) for views in (probes, references)
    ]
    wanted = (probes.camera[:, None] == references.camera) & (probes.uses_band[:, None] | references.uses_band)
    wanted &= probes.eye[:, None] < references.eye if probes is references else True
    couples = (probes.eye[:, None].astype(np.int64) << 32 | references.eye)[wanted]
    count = len(np.unique(couples))
    cautious = count < ENOUGH_COUPLES and "calibration" in earlier
    usual = earlier["redundancy"] if cautious else round(float(np.quantile(found[1], usual_share)), 3)
    margins, overlaps = (values[wanted] for values in _compared(probes.codes, references.codes))
    margins *= UNSEEN_CAMERA_MARGIN * np.outer(trust(found[0], usual), trust(found[1], usual))[wanted]
    compared = np.isfinite(margins)
    exponent = earlier["calibration"]["exponent"] if cautious else None
    line = fit_tail(margins[compared], overlaps[compared], couples[compared], exponent)
    reliable = count >= FEWEST_COUPLES or (not changed and earlier.get("calibrated", True))
    if not reliable:
        logging.getLogger("iristools").warning(
            "%d couples of eyes are too few to calibrate: --fmr will be refused", count
        )
    line = stricter(line, earlier["calibration"]) if cautious else line
    return {
        "redundancy": usual,
        "calibration": {name: round(value, 5) for name, value in line.items()},
        "calibrated": reliable,
    }


def fit_tail(
    margins: np.ndarray, overlaps: np.ndarray, couples: np.ndarray, exponent: float | None = None
) -> dict[str, float]:
    """A band's exponent, gain and offset, from impostors' 0.5 − d and n / N, and a number for each two eyes.

    The exponent, unless given, makes the tails of small and large overlaps alike. The rest makes that a normal one.
    """
    if len(margins) < 20:
        raise IrisError("too few pairs of different eyes to calibrate the code; give more eyes")
    # Two eyes that are far too alike on average are one eye, which a database has under two names.
    scores, couple = margins * overlaps**0.5, np.unique(couples, return_inverse=True)[1]
    median, upper = np.quantile(scores, (0.5, 0.84))
    true = (np.bincount(couple, scores) / np.bincount(couple))[couple] <= median + 5.5 * (upper - median)
    margins, overlaps = margins[true], overlaps[true]
    rarest = NormalDist().inv_cdf(1 - min(max(20 / len(margins), 2e-5), 0.1))
    deviates = np.linspace(max(rarest - 1.2, 0.5), rarest, 12)
    levels = [NormalDist().cdf(z) for z in deviates]
    small = overlaps <= np.quantile(overlaps, 0.3)

    def imbalance(exponent: float) -> float:
        scores = margins * overlaps**exponent
        return float(abs(np.quantile(scores[small], levels[:6]).mean() - np.quantile(scores, levels[:6]).mean()))

    exponent = exponent or float(min(np.linspace(0.25, 0.6, 8), key=imbalance))
    slope, offset = np.polyfit(deviates, np.quantile(margins * overlaps**exponent, levels), 1).tolist()
    return {"exponent": exponent, "gain": SIGMA / max(slope, 1e-3), "offset": offset}


def stricter(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """Of two calibrations with one exponent, one that asks for at least the agreement of either."""
    asked = [max(line["offset"] + z * SIGMA / line["gain"] for line in (first, second)) for z in DEVIATES]
    slope, offset = np.polyfit(DEVIATES, asked, 1).tolist()
    return {"exponent": first["exponent"], "gain": SIGMA / slope, "offset": offset}


def _compared(probes: Sequence[BandCode], references: Sequence[BandCode]) -> tuple[np.ndarray, np.ndarray]:
    """0.5 − d and n / N of every pair, at its best turn."""
    rows, columns = probes[0].valid.shape
    bands, sides = [Band(rows, columns, 1)], []
    for codes in (probes, references):
        templates = [pack_code(bands, [code[:2]]) for code in codes]
        sides.append({name: np.concatenate([template[name] for template in templates]) for name in templates[0]})
    distance, _, bits = CodeComparator(bands, *sides).compare(np.arange(len(probes)), np.arange(len(references)))
    overlaps = np.maximum(bits, 1) / (rows * columns)
    return (0.5 - distance) / np.sqrt(overlaps), overlaps
