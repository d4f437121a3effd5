"""An evaluation's figures by their names in JSON, and the same as a table for people."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from iristools.evaluation.bootstrap import interval
from iristools.evaluation.evaluate import Evaluation
from iristools.evaluation.ranking import Identification
from iristools.evaluation.rates import Curve, mcnemar

Figures = dict[str, Any]

FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
FPIRS = (1e-1, 1e-2, 1e-3)
DISCARDS = (0.01, 0.02, 0.05, 0.1, 0.2)  # that the table shows
CURVE_POINTS = 200


def verification(result: Evaluation, replicates: np.ndarray, sign: int, threshold: float | None) -> Figures:
    """`sign` is −1 where the distances were made from similarities, in which thresholds are then given."""
    curve, at = result.curve, result.curve.points(CURVE_POINTS)
    row = {
        "eer": result.eer,
        "eer_interval": interval(replicates),
        "threshold": sign * result.threshold,
        "genuine": result.genuine.total,
        "impostor": result.impostor.total,
        "failed": result.genuine.failed + result.impostor.failed,
        "fnmr_at_fmr": _fnmrs(curve),
        "d_prime": result.d_prime,
        "rank1": result.cmc and result.cmc[0],
        "cmc": result.cmc,
        "det": {
            "threshold": (sign * curve.thresholds[at]).tolist(),
            "fmr": (curve.false_matches[at] / curve.impostor).tolist(),
            "fnmr": (curve.false_non_matches[at] / curve.genuine).tolist(),
        },
    }
    compared = curve.among_compared(result.genuine.failed, result.impostor.failed)
    if compared.genuine and compared.impostor:
        row["compared"] = {"eer": compared.equal_error()[0], "fnmr_at_fmr": _fnmrs(compared)}
    if threshold is not None:
        row["fmr"], row["fnmr"] = curve.rates_at(sign * threshold)
    return row | acquisition(*result.failures_to_acquire)


def acquisition(failed: int, samples: int) -> Figures:
    return {"samples": samples, "fta": failed / samples} if samples else {}


def identification(found: Identification, sign: int, threshold: float | None) -> Figures:
    row: Figures = {
        "mated_searches": int(found.mated.sum()),
        "non_mated_searches": int((~found.mated).sum()),
        "rank1": cmc[0] if (cmc := found.cmc()) else None,
        "fnir_at_fpir": {f"{fpir:g}": found.fnir_at(fpir) for fpir in FPIRS},
    }
    if rates := found.decided_rates() if threshold is None else found.rates_at(sign * threshold):
        row["fpir"], row["fnir"] = rates
    return row


def difference(first: Figures, second: Figures, replicates: np.ndarray) -> Figures:
    chi2 = mcnemar(first["eer"], second["eer"], min(row["genuine"] + row["impostor"] for row in (first, second)))
    change, p = second["eer"] - first["eer"], math.erfc((chi2 / 2) ** 0.5)
    return {"difference": change, "interval": interval(replicates), "chi2": chi2, "p": p}


def table(rows: Sequence[Figures]) -> str:
    """One column for each system, and then each one's groups. Figures that none has are left out."""
    columns = [_cells(row) | {"": row["name"] * (len(rows) > 1)} for row in rows]
    lines = [[label, *(column[label] for column in columns)] for label in ["", *list(columns[0])[:-1]]]
    blocks = [_aligned([line for line in lines if any(line[1:])])]
    for row in rows:
        if "groups" in row:
            header = [f"{row['name']}: " * (len(rows) > 1) + row["by"], "EER", "FMR", "FNMR", "genuine", "impostor"]
            rates = [
                [
                    g["group"],
                    *(_percent(g[r]) for r in ("eer", "fmr", "fnmr")),
                    f"{g['genuine']:,}",
                    f"{g['impostor']:,}",
                ]
                for g in row["groups"]
            ]
            blocks.append(_aligned([header, *rates]))
    return "\n\n".join(blocks)


def _fnmrs(curve: Curve) -> dict[str, float | None]:
    return {f"{fmr:g}": curve.fnmr_at(fmr) for fmr in FMRS}


def _percent(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.2f}%" if not 0 < abs(value) < 1e-3 else f"{100 * value:.2g}%"


def _cells(row: Figures) -> dict[str, str]:
    def span(ends: Sequence[float] | None) -> str:
        return " to ".join(map(_percent, ends or ()))

    def shown(key: str, form: str = ",") -> str:
        return "" if row.get(key) is None else format(row[key], form)

    def at(label: str, rates: Sequence[float], found: Figures) -> dict[str, str]:
        return {f"{label} {100 * rate:g}%": _percent(found.get(f"{rate:g}")) for rate in rates}

    def discarding(share: float) -> float | None:
        return edc and edc["fnmr"][np.searchsorted(edc["discarded"], share + 1e-9) - 1]

    versus, edc, compared = (
        row.get("versus_first", {}),
        row.get("edc"),
        row.get("compared", {}) if row.get("failed") else {},
    )
    open_set = row.get("non_mated_searches") or "eer" not in row
    return {
        "EER": _percent(row.get("eer")),
        "  95% interval": span(row.get("eer_interval")),
        "  threshold": shown("threshold", "g"),
        **at("FNMR at FMR", FMRS, row.get("fnmr_at_fmr", {})),
        "FMR at --threshold": _percent(row.get("fmr")),
        "FNMR at --threshold": _percent(row.get("fnmr")),
        "d′": shown("d_prime", ".2f"),
        "rank 1": _percent(row.get("rank1")),
        **at("FNIR at FPIR", FPIRS, row.get("fnir_at_fpir", {})),
        "FPIR": _percent(row.get("fpir")),
        "FNIR": _percent(row.get("fnir")),
        "searches with a mate": shown("mated_searches") * bool(open_set),
        "searches without": shown("non_mated_searches") * bool(open_set),
        **{f"{kind} pairs": shown(kind) for kind in ("genuine", "impostor", "failed")},
        "failures to acquire": _percent(row.get("fta") or None),
        "EER of the compared pairs": _percent(compared.get("eer")),
        **at("  FNMR at FMR", FMRS, compared.get("fnmr_at_fmr", {})),
        "attacks, counted apart": shown("attacks"),
        "  accepted at the EER": _percent(row.get("iapmr")),
        "FNMR with none discarded": _percent(discarding(0)),
        **{f"  with {100 * share:g}%": _percent(discarding(share)) for share in DISCARDS},
        "EER less the first's": _percent(versus.get("difference")),
        "  95% interval ": span(versus.get("interval")),
        "  McNemar χ² (p)": f"{versus['chi2']:.1f} ({versus['p']:.1g})" if versus else "",
    }


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip() for line in lines
    )
