"""iris-eer: scores to a report and plots."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from iristools.errors import IrisError
from iristools.evaluation import report as reporting
from iristools.evaluation.breakdown import Breakdown, Discarding, groups_of
from iristools.evaluation.evaluate import Evaluation, evaluate
from iristools.evaluation.pairs import Pairs
from iristools.evaluation.ranking import Ranking
from iristools.evaluation.report import Figures
from iristools.evaluation.worst import WorstPairs
from iristools.files.output.publishing import published
from iristools.files.scores.reading import ScoreReader
from iristools.files.scores.sample_tables import SampleColumn
from iristools.files.scores.systems import System, by_run, check_shards, labeller, systems_of
from iristools.files.sources import STDIN
from iristools.files.tables import write_table
from iristools.runtime.run import Run, log

OPERATING_FMRS = (1e-4, 1e-3, 1e-2)  # without --threshold, discarding is judged at the first that the pairs can tell
CULPRITS = 5  # samples and eyes that a message names
PAIR_COLUMNS = (
    "probe",
    "reference",
    "probe_eye",
    "reference_eye",
    "distance",
    "kind",
    "probe_errors",
    "reference_errors",
)


@dataclass(frozen=True)
class EerOptions:
    pyeer: tuple[Path, Path] | None = None  # its genuine and its impostor scores
    labels: Path | None = None
    pattern: re.Pattern[str] | None = None
    direction: str | None = None
    names: Sequence[str] = ()
    pool: bool = False
    threshold: float | None = None
    worst: int | None = None
    samples: Path | None = None
    by: str | None = None
    reject: str | None = None
    as_json: bool = False
    plots: Mapping[str, Path] = field(default_factory=dict)


class Study:
    """One system's scores, read once into everything that the options ask for."""

    def __init__(self, system: System, reader: ScoreReader, options: EerOptions) -> None:
        self.system, self.reader, self.options = system, reader, options
        self.worst = WorstPairs() if options.worst else None
        self.breakdown = self.discarding = None
        if options.samples and options.by:
            groups = SampleColumn(options.samples, options.by, reader.samples)
            names, members = groups_of(groups.cells, groups.numbers)
            self.breakdown = Breakdown(names, lambda samples: members[groups.rows(samples)])
        if options.samples and options.reject:
            column = SampleColumn(options.samples, options.reject, reader.samples)
            if (numbers := column.numbers) is None:
                raise IrisError(f"{options.samples}: its column {options.reject} holds more than numbers")
            self.discarding = Discarding(lambda samples: numbers[column.rows(samples)])
        self.shortlists = Ranking()
        self.result = self._evaluated()

    def figures(self, replicates: np.ndarray) -> Figures:
        sign, given, result = self.system.sign, self.options.threshold, self.result
        row: Figures = {"name": self.system.name}
        if result is None:
            found = self.shortlists.identification()
            assert found
            return (
                row
                | reporting.identification(found, sign, given)
                | reporting.acquisition(*self.shortlists.failures_to_acquire())
            )
        row |= reporting.verification(result, replicates, sign, given)
        if result.is_search and result.identification:
            row |= reporting.identification(result.identification, sign, given)
        if len(attacks := np.concatenate([[], *(part for source in self.system.sources for part in source.attacks)])):
            row |= {"attacks": len(attacks), "iapmr": float(np.mean(sign * attacks <= result.threshold))}
        threshold = result.threshold if given is None else sign * given
        if self.breakdown:
            row |= {"by": self.options.by, "groups": self.breakdown.rates(threshold)}
        if self.discarding:
            strict = filter(None, map(result.curve.threshold_at, OPERATING_FMRS if given is None else ()))
            operating = next(strict, threshold)
            row["edc"] = {"threshold": sign * operating} | self.discarding.curve(operating)
        return row | ({"worst": self._worst(self.worst, threshold)} if self.worst else {})

    def _evaluated(self) -> Evaluation | None:
        """None for the output of --top, which lacks most pairs."""
        system, options = self.system, self.options
        try:
            if any(source.shortlists for source in system.sources):
                if options.worst or options.samples or options.plots or not all(s.shortlists for s in system.sources):
                    raise IrisError("--top chose these pairs, so they give only FPIR and FNIR; match without it")
                for pairs in system.batches():
                    self.shortlists.add(pairs)
                return None
            result = evaluate(self._watched([w.add for w in (self.worst, self.breakdown, self.discarding) if w]))
        except IrisError as error:
            named = str(error).startswith(
                tuple(f"{name}:" for name in (options.samples, *(s.name for s in system.sources)))
            )
            raise (error if named else IrisError(f"{system.name}: {error}")) from None
        if result.looks_inverted():
            other = "distance" if system.sign < 0 else "similarity"
            raise IrisError(
                f"{system.name}: impostors score as more alike than genuine pairs; pass --direction {other}"
            )
        return result

    def _watched(self, watchers: Sequence[Callable[[Pairs], None]]) -> Iterator[Pairs]:
        for pairs in self.system.batches():
            if watchers and not (pairs.samples and pairs.eyes):
                raise IrisError("it does not name its samples, so --worst and --samples cannot apply")
            for watch in watchers:
                watch(pairs)
            yield pairs

    def _worst(self, worst: WorstPairs, threshold: float) -> Figures:
        names, labels, count = list(self.reader.samples), list(self.reader.eyes), self.options.worst or 0
        samples, eyes = worst.blame(threshold)
        pairs = [
            (names[a], names[b], labels[c], labels[d], self.system.sign * distance, kind, samples[a], samples[b])
            for kind, listed in worst.listed(count).items()
            for distance, (a, b), (c, d) in zip(*(column.tolist() for column in listed), strict=True)
        ]
        return {
            "pairs": [dict(zip(PAIR_COLUMNS, pair, strict=True)) for pair in pairs],
            "samples": {names[sample]: errors for sample, errors in samples.most_common(count)},
            "eyes": {labels[eye]: errors for eye, errors in eyes.most_common(count)},
        }


def report(inputs: Sequence[Path], options: EerOptions, run: Run) -> None:
    reader = ScoreReader(labeller(options.labels, options.pattern))
    groups = by_run([reader.open(path) for path in inputs or ([] if options.pyeer else [STDIN])])
    if options.pyeer:
        groups.append([reader.open(options.pyeer[0], genuine=True), reader.open(options.pyeer[1], genuine=False)])
    pooled = [[source for group in groups for source in group]]
    systems = systems_of(pooled if options.pool else groups, options.names, options.direction)
    listing = options.worst and not options.as_json
    if listing and systems[1:]:
        raise IrisError("--worst lists the pairs of one set of scores; give one, or --pool, or --json")
    studies = [Study(system, reader, options) for system in systems]
    for group in groups:
        check_shards(group)
    rows = _figures(studies, np.argsort(np.argsort(list(reader.eyes))))
    with ExitStack() as outputs:
        kind = "a list of pairs" if listing else "a report"
        file = outputs.enter_context(published(run.output, kind, inputs=run.reads, binary=False))
        for kind, path in options.plots.items():
            data = {
                row["name"]: row["edc"] if kind == "edc" else s.result for row, s in zip(rows, studies, strict=True)
            }
            _plot(
                outputs.enter_context(published(path, "a plot", inputs=run.reads)), path.suffix[1:].lower(), kind, data
            )
        if listing:
            _list_worst(file, rows[0]["worst"])
        else:
            text = json.dumps(rows if rows[1:] else rows[0], indent=1) if options.as_json else reporting.table(rows)
            file.write(f"{text}\n".encode())


def _figures(studies: Sequence[Study], places: np.ndarray) -> list[Figures]:
    replicates = [study.result.replicates(places) if study.result else np.empty(0) for study in studies]
    rows = [study.figures(drawn) for study, drawn in zip(studies, replicates, strict=True)]
    for row, drawn in zip(rows[1:], replicates[1:], strict=True):
        if "eer" in row and "eer" in rows[0]:
            row["versus_first"] = reporting.difference(rows[0], row, drawn - replicates[0])
    return rows


def _plot(file: IO[bytes], form: str, kind: str, data: Mapping[str, object]) -> None:
    from iristools.evaluation.plots import plot

    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    plot(kind, data).savefig(file, format=form, dpi=130, metadata=undated)


def _list_worst(file: IO[bytes], worst: Figures) -> None:
    write_table(file, PAIR_COLUMNS, ({name: str(value) for name, value in pair.items()} for pair in worst["pairs"]))
    for kind in ("samples", "eyes"):
        if culprits := list(worst[kind].items())[:CULPRITS]:
            log.info("%s in most errors: %s", kind, ", ".join(f"{name} ({errors})" for name, errors in culprits))
