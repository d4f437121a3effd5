"""iris-eer: scores to a report and plots."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename
from typing import Any

import numpy as np

from iristools.errors import IrisError
from iristools.evaluation.bootstrap import interval
from iristools.evaluation.evaluate import Evaluation, evaluate
from iristools.evaluation.pairs import Pairs
from iristools.evaluation.rates import mcnemar
from iristools.files.foreign.names import ByName, stem
from iristools.files.header import Header, join_headers
from iristools.files.output.publishing import published
from iristools.files.samples.labels import FRAME, pattern_labels
from iristools.files.scores.reading import ScoreReader, ScoreSource
from iristools.files.sources import STDIN
from iristools.files.tables import as_key, read_by_path
from iristools.runtime.run import Run

FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


@dataclass(frozen=True)
class System:
    """The score files that are evaluated as one."""

    name: str
    sources: Sequence[ScoreSource]
    sign: int  # −1 turns similarities into distances

    def batches(self) -> Iterator[Pairs]:
        for source in self.sources:
            for pairs in source.batches:
                yield pairs._replace(distance=-pairs.distance) if self.sign < 0 else pairs


def report(
    inputs: Sequence[Path],
    run: Run,
    *,
    pyeer: tuple[Path, Path] | None,
    labels: Path | None,
    pattern: re.Pattern[str] | None,
    direction: str | None,
    names: Sequence[str],
    pool: bool,
    threshold: float | None,
    as_json: bool,
    plots: Mapping[str, Path],
) -> None:
    reader = ScoreReader(_labeller(labels, pattern))
    groups = _grouped([reader.open(path) for path in inputs or ([] if pyeer else [STDIN])])
    if pyeer:
        groups.append([reader.open(pyeer[0], genuine=True), reader.open(pyeer[1], genuine=False)])
    systems = _systems([[source for group in groups for source in group]] if pool else groups, names, direction)
    evaluations = {system.name: _evaluated(system) for system in systems}
    for group in groups:
        _check_shards(group)
    places = np.argsort(np.argsort(list(reader.eyes)))
    replicates = [evaluation.replicates(places) for evaluation in evaluations.values()]
    rows = [_figures(s, evaluations[s.name], r, threshold) for s, r in zip(systems, replicates, strict=True)]
    for row, others in zip(rows[1:], replicates[1:], strict=True):
        row["versus_first"] = _difference(rows[0], row, others - replicates[0])
    text = json.dumps(rows[0] if len(rows) == 1 else rows, indent=1) if as_json else _table(rows)
    with ExitStack() as outputs:
        report = outputs.enter_context(published(run.output, "a report", inputs=run.reads, binary=False))
        for kind, path in plots.items():
            from iristools.evaluation.plots import plot

            file = outputs.enter_context(published(path, "a plot", inputs=run.reads))
            form = path.suffix[1:].lower()
            undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
            plot(kind, evaluations).savefig(file, format=form, dpi=130, metadata=undated)
        report.write(f"{text}\n".encode())


def _labeller(labels: Path | None, pattern: re.Pattern[str] | None) -> Callable[[str], str] | None:
    if pattern:
        return lambda name: (pattern_labels(name, pattern) or {}).get("eye", "")
    if not labels:
        return None
    eyes = {key: row["eye"] for key, row in read_by_path(labels, ["eye"]).items()}
    by_path = ByName(((stem(key), eye) for key, eye in eyes.items()), elsewhere=True)
    # USIT names files without their folders, which is enough where no name comes twice.
    by_name = {stem(basename(key)): eye for key, eye in eyes.items()}
    by_name = by_name if len(by_name) == len(eyes) else {}

    def eye_of(name: str) -> str:
        key = as_key(name)
        return eyes.get(key) or eyes.get(FRAME.sub("", key)) or by_path.find(key) or by_name.get(stem(key), "")

    return eye_of


def _grouped(sources: Sequence[ScoreSource]) -> list[list[ScoreSource]]:
    """Each file alone, but the shards of a run together."""
    groups: list[list[ScoreSource]] = []
    for source in sources:
        last = groups[-1] if groups else []
        count = max((header.shard[1] for _, header in _shards(last) if header.shard), default=math.inf)
        if last and None not in (last[0].shards, source.shards) and len(last) < count:
            last.append(source)
        else:
            groups.append([source])
    return groups


def _shards(group: Sequence[ScoreSource]) -> list[tuple[str, Header]]:
    return [(source.name, header) for source in group for header in source.shards or ()]


def _check_shards(group: Sequence[ScoreSource]) -> None:
    """Once they have been read. A CSV file without rows cannot say which shard it is, and stands for any."""
    if shards := _shards(group):
        names, headers = zip(*shards, strict=True)
        empty = sum(source.shards == [] for source in group)
        if not (empty and headers[0].shard and len(headers) + empty == headers[0].shard[1]):
            join_headers(headers, names)


def _systems(groups: Sequence[Sequence[ScoreSource]], names: Sequence[str], direction: str | None) -> list[System]:
    if names and len(names) != len(groups):
        raise IrisError(f"give --name once for each of the {len(groups)} sets of scores")
    names = names or [group[0].name + (f" and {len(group) - 1} more" if group[1:] else "") for group in groups]
    if len(set(names)) < len(names):
        raise IrisError("two sets of scores have the same name; give each once, or use --name")
    if any(len({source.similarity for source in group}) > 1 for group in groups):
        raise IrisError("distances and similarities cannot be pooled")
    similar = [direction == "similarity" if direction else group[0].similarity for group in groups]
    return [System(n, g, -1 if s else 1) for n, g, s in zip(names, groups, similar, strict=True)]


def _evaluated(system: System) -> Evaluation:
    try:
        evaluation = evaluate(system.batches())
    except IrisError as error:
        named = any(str(error).startswith(f"{source.name}:") for source in system.sources)
        raise (error if named else IrisError(f"{system.name}: {error}")) from None
    if evaluation.looks_inverted():
        other = "distance" if system.sign < 0 else "similarity"
        raise IrisError(f"{system.name}: impostors score as more alike than genuine pairs; pass --direction {other}")
    return evaluation


def _figures(system: System, result: Evaluation, replicates: np.ndarray, threshold: float | None) -> dict[str, Any]:
    row = {
        "name": system.name,
        "eer": result.eer,
        "eer_interval": interval(replicates),
        "threshold": system.sign * result.threshold,
        "genuine": result.genuine.total,
        "impostor": result.impostor.total,
        "failed": result.genuine.failed + result.impostor.failed,
        "fnmr_at_fmr": {f"{fmr:g}": result.curve.fnmr_at(fmr) for fmr in FMRS},
        "d_prime": result.d_prime,
        "rank1": result.cmc and result.cmc[0],
        "cmc": result.cmc,
    }
    if len(attacks := np.concatenate([[], *(part for source in system.sources for part in source.attacks)])):
        row |= {"attacks": len(attacks), "iapmr": float(np.mean(system.sign * attacks <= result.threshold))}
    if threshold is not None:
        row["fmr"], row["fnmr"] = result.curve.rates_at(system.sign * threshold)
    return row


def _difference(first: dict[str, Any], second: dict[str, Any], replicates: np.ndarray) -> dict[str, Any]:
    chi2 = mcnemar(first["eer"], second["eer"], min(row["genuine"] + row["impostor"] for row in (first, second)))
    change = second["eer"] - first["eer"]
    return {
        "difference": change,
        "interval": interval(replicates),
        "chi2": chi2,
        "p": math.erfc((chi2 / 2) ** 0.5),
    }


def _table(rows: Sequence[dict[str, Any]]) -> str:
    """One column for each system. Figures that none has are left out."""

    def percent(value: float | None) -> str:
        return "" if value is None else f"{100 * value:.2f}%" if not 0 < abs(value) < 1e-3 else f"{100 * value:.2g}%"

    def span(ends: Sequence[float] | None) -> str:
        return " to ".join(map(percent, ends or ()))

    def cells(row: dict[str, Any]) -> dict[str, str]:
        versus = row.get("versus_first", {})
        return {
            "": row["name"] if len(rows) > 1 else "",
            "EER": percent(row["eer"]),
            "  95% interval": span(row["eer_interval"]),
            "  threshold": f"{row['threshold']:g}",
            **{f"FNMR at FMR {100 * float(fmr):g}%": percent(fnmr) for fmr, fnmr in row["fnmr_at_fmr"].items()},
            "FMR at --threshold": percent(row.get("fmr")),
            "FNMR at --threshold": percent(row.get("fnmr")),
            "d′": "" if row["d_prime"] is None else f"{row['d_prime']:.2f}",
            "rank 1": percent(row["rank1"]),
            **{f"{kind} pairs": f"{row[kind]:,}" for kind in ("genuine", "impostor", "failed")},
            "attacks, counted apart": f"{row['attacks']:,}" if "attacks" in row else "",
            "  accepted at the EER": percent(row.get("iapmr")),
            "EER less the first's": percent(versus.get("difference")),
            "  95% interval ": span(versus.get("interval")),
            "  McNemar χ² (p)": f"{versus['chi2']:.1f} ({versus['p']:.1g})" if versus else "",
        }

    columns = [cells(row) for row in rows]
    lines = [[label, *(column[label] for column in columns)] for label in columns[0]]
    lines = [line for line in lines if any(line[1:])]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip() for line in lines
    )
