"""Writing scores: our CSV and NPZ, and the files that bob and pyeer read."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from iristools.files.archive import ArraySpool, write_archive
from iristools.files.header import Header
from iristools.files.output.publishing import published
from iristools.files.samples.patterns import check_labels
from iristools.files.tables import NUMBER, RISKY
from iristools.identity import identity
from iristools.matching.comparison import DECIMALS, Scores, joined


@dataclass(frozen=True)
class ScoreFile:
    """All that a score file holds besides the scores. The two tables have the columns `name` and `eye`."""

    header: Header
    probes: pl.DataFrame
    references: pl.DataFrame
    selected: str | None = None  # the option that kept only some pairs
    further: Mapping[str, Callable[[Scores], np.ndarray]] = field(default_factory=dict)  # columns of booleans


Add = Callable[[Scores], None]


@contextmanager
def score_writer(path: Path | None, form: str, about: ScoreFile, inputs: Sequence[Path]) -> Iterator[Add]:
    """Give a function that adds scores to a file in the form `csv`, `npz`, `bob` or `pyeer`."""
    if form in ("bob", "pyeer"):  # these say only whether two eyes are the same
        check_labels([*about.probes["eye"].unique(), *about.references["eye"].unique()], about.probes["name"])
        probes, references = (
            side.with_columns(eye=pl.Series(map(identity, side["eye"]))) for side in (about.probes, about.references)
        )
        about = replace(about, probes=probes, references=references)
    with ExitStack() as stack:

        def opened(path: Path | None) -> IO[bytes]:
            return stack.enter_context(published(path, "scores", inputs=inputs, binary=form == "npz"))

        if form == "npz":
            yield stack.enter_context(_npz(opened(path), about))
        elif form == "pyeer":
            yield partial(_pyeer, opened(Path(f"{path}-genuine.txt")), opened(Path(f"{path}-impostor.txt")), about)
        elif form == "bob":
            yield partial(_bob, opened(path), about)
        else:
            yield _csv(opened(path), about)


def _csv(file: IO[bytes], about: ScoreFile) -> Add:
    about = replace(about, probes=_guarded(about.probes), references=_guarded(about.references))
    _write(file, _columns(joined([]), about), header=True)
    return lambda scores: _write(file, _columns(scores, about))


def _columns(scores: Scores, about: ScoreFile) -> pl.DataFrame:
    probes, references = about.probes[scores.probe], about.references[scores.reference]
    distance, rotation, bits = scores.comparison
    failed = pl.col("distance").is_null()
    table = pl.DataFrame(
        {
            "probe": probes["name"],
            "reference": references["name"],
            "probe_eye": probes["eye"],
            "reference_eye": references["eye"],
            "distance": pl.Series(distance, nan_to_null=True),
            "rotation": rotation.astype(float).round(2),
            "bits": bits,
        }
    ).with_columns(pl.when(~failed).then("rotation"))
    table = table.with_columns(**{name: column(scores).astype(np.int8) for name, column in about.further.items()})
    shard = "{} of {}".format(*about.header.shard) if about.header.shard else None
    notes = {"selected": about.selected, "shard": shard}
    return table.with_columns(**{name: pl.lit(note) for name, note in notes.items() if note})


def _similarities(about: ScoreFile, scores: Scores) -> pl.DataFrame:
    """A label of 1 for genuine pairs and −1 for impostors, and a score that is higher for the more alike."""
    same = about.probes["eye"][scores.probe] == about.references["eye"][scores.reference]
    return pl.DataFrame(
        {"label": 2 * same.cast(pl.Int8) - 1, "score": (1 - scores.comparison.distance).round(DECIMALS)}
    )


def _bob(file: IO[bytes], about: ScoreFile, scores: Scores) -> None:
    _write(file, _similarities(about, scores), separator=" ")


def _pyeer(genuine: IO[bytes], impostor: IO[bytes], about: ScoreFile, scores: Scores) -> None:
    table = _similarities(about, scores).fill_nan(-1)  # below every score
    _write(genuine, table.filter(label=1).select("score"))
    _write(impostor, table.filter(label=-1).select("score"))


@contextmanager
def _npz(file: IO[bytes], about: ScoreFile) -> Iterator[Add]:
    kinds = {"probe": "i4", "reference": "i4", "distance": "f4", "rotation": "f4", "bits": "i4"}
    kinds |= dict.fromkeys(about.further, "?")
    spools = {name: ArraySpool() for name in kinds}

    def add(scores: Scores) -> None:
        further = [column(scores) for column in about.further.values()]
        for name, array in zip(kinds, (scores.probe, scores.reference, *scores.comparison, *further), strict=True):
            spools[name].extend(array.astype(kinds[name]))

    add(joined([]))  # the arrays get their types even if no pair follows
    yield add
    tables = {
        f"{side}_{column}s": table[column].to_numpy().astype(str)
        for side, table in (("probe", about.probes), ("reference", about.references))
        for column in ("name", "eye")
    }
    write_archive(file, replace(about.header, details={"selected": about.selected}), spools | tables)


def _guarded(table: pl.DataFrame) -> pl.DataFrame:
    """`tables.guard` of every cell, and an empty last row for NOBODY."""
    cell = pl.all()
    risky = cell.str.head(1).is_in(list(RISKY)) & ~cell.str.contains(f"^{NUMBER.pattern}$")
    table = table.select(pl.when(risky).then("'" + cell).when(cell != "").then(cell).name.keep())
    return pl.concat([table, table.clear(1)], rechunk=True)


def _write(file: IO[bytes], table: pl.DataFrame, *, header: bool = False, separator: str = ",") -> None:
    # Through Python's own write, so that a closed pipe or a full disk raises what it does everywhere else.
    text = io.BytesIO()
    table.write_csv(text, include_header=header, separator=separator, float_scientific=False)
    file.write(text.getbuffer())
