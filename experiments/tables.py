"""The experiments' results as Markdown.

Usage: tables.py super-resolution FOLDER | tables.py listing FILE...
"""

import csv
import json
import statistics
import sys
from pathlib import Path

SIZES = (115, 57, 29, 15)
PRINTED = Path(__file__).parent / "data/ribeiro-2017.csv"  # the paper's own figures
CRITICAL = 15.977  # the χ² that the paper takes for significant


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) + "\n"


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def super_resolution(folder: Path) -> None:
    printed = {(row["method"], int(row["size"])): row for row in rows_of(PRINTED)}
    methods = list(dict.fromkeys([*(method for method, _ in printed), "srcnn", "net"]))

    def quality(method: str, size: int, kind: str) -> tuple[str, list[str]]:
        row = rows_of(folder / f"{method}-{size}.{kind}.csv")[0]
        ours = f"{float(row['psnr']):.2f} / {float(row['ssim']):.3f} / {float(row['vif']):.3f}"
        return ours.replace(" 0.", " ."), [f"{kind}_{measure}" for measure in ("psnr", "ssim", "vif")]

    def errors(method: str, size: int, scenario: str) -> tuple[str, list[str]]:
        cells = []
        for comparator in ("loggabor", "sift"):
            result = json.loads((folder / f"{method}-{size}.{comparator}.{scenario}.json").read_text())[1]
            versus = result["versus_first"]
            better = versus["difference"] < 0 and versus["chi2"] > CRITICAL
            cells.append(f"{100 * result['eer']:.2f}" + "†" * better + "‡" * (versus["interval"][1] < 0))
        return " / ".join(cells), [f"loggabor_{scenario}", f"sift_{scenario}"]

    def cell(measure, method: str, size: int, kind: str) -> str:
        if not (folder / f"{method}-{size}.eyes.csv").exists():
            return ""
        ours, columns = measure(method, size, kind)
        theirs = printed.get((method, size))
        return f"{ours}<br>*{' / '.join(theirs[column] or '–' for column in columns)}*" if theirs else ours

    for title, measure, kind in (
        ("Table I: eyes (PSNR / SSIM / VIF)", quality, "eyes"),
        ("Table II: strips (PSNR / SSIM / VIF)", quality, "strips"),
        ("Table III: scenario 1 (EER %, log-Gabor / SIFT)", errors, "1"),
        ("Table IV: scenario 2 (EER %, log-Gabor / SIFT)", errors, "2"),
    ):
        rows = [[method, *(cell(measure, method, size, kind) for size in SIZES)] for method in methods]
        print(f"## {title}\n\n{table(['Method', *map(str, SIZES)], rows)}")
    wavelet = [f"{float(rows_of(folder / f'bicubic-{size}.wavelet.csv')[0]['vif_wavelet']):.3f}" for size in SIZES]
    print(f"Wavelet VIF of bicubic: {', '.join(wavelet)}.")
    for comparator in ("loggabor", "sift"):
        original = json.loads((folder / f"bicubic-15.{comparator}.2.json").read_text())[0]
        print(f"Originals, {comparator}: {summary(original)}.")


def summary(result: dict) -> str:
    def percent(value: float | None) -> str:
        return "–" if value is None else f"{100 * value:.2f}"

    low, high = result["eer_interval"] or (None, None)
    return (
        f"EER {percent(result['eer'])} ({percent(low)}–{percent(high)}), "
        f"FNMR at 1e-4 {percent(result['fnmr_at_fmr']['0.0001'])}, rank 1 {percent(result['rank1'])}, "
        f"{result['genuine']} genuine, {result['failed']} failed"
        + (f", FMR at the threshold {result['fmr']:.1e}, FNMR {percent(result['fnmr'])}" if "fmr" in result else "")
    )


def listing(paths: list[Path]) -> None:
    def describe(path: Path) -> str:
        if path.suffix == ".json":
            return summary(json.loads(path.read_text()))
        rows = rows_of(path)
        if "distance" not in rows[0]:
            return ", ".join(f"{name} {value}" for name, value in rows[0].items())
        distances = [float(row["distance"] or "inf") for row in rows]
        matched = sum(distance <= 0.46281 for distance in distances) / len(rows)
        return f"{len(rows)} pairs, median distance {statistics.median(distances):.3f}, {matched:.1%} match"

    print(table(["Run", "Result"], [[path.stem.replace("+", ", "), describe(path)] for path in paths]))


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[2:]))
    super_resolution(*paths) if sys.argv[1] == "super-resolution" else listing(paths)
