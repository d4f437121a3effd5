"""iris-match: templates to scores."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from iristools.commands.devices import placement
from iristools.errors import IrisError, OptionError
from iristools.files.scores.pair_lists import listed_pairs
from iristools.files.scores.writing import ScoreFile, score_writer
from iristools.files.sources import STDIN, digest, source_name
from iristools.files.templates import TemplateFile, by_run, is_archive, open_template_file
from iristools.matching.comparison import Scores
from iristools.matching.search import MatchOptions, Search, TileResult
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run, log, progress

MAX_PAIRS = 100_000_000  # written without --all-pairs: about 7 GB of CSV
LISTED_PAIRS = 1024  # in one task


class Tally(NamedTuple):
    matches: int  # pairs that were decided to match, or else those that were kept
    left_out: int


def match(
    inputs: Sequence[Path],
    options: MatchOptions,
    run: Run,
    *,
    pairs: Path | None,
    form: str,
    all_pairs: bool,
    model: Path | None = None,
) -> Tally:
    sides = by_run(_template_files(inputs or [STDIN], model, run))
    if len(sides) > 2:
        raise IrisError("too many inputs: give the references, and perhaps the probes")
    search = Search([side.templates for side in sides], options, _counter(run.device), name_all=form == "npz")
    if failed_frames := search.references.failed_frames + search.probes.failed_frames * (len(sides) - 1):
        log.info("left %d failed frames out of their sequences", failed_frames)
    results = _listed(search, pairs, run) if pairs else _tiled(search, run, all_pairs)
    recorded = vars(options) | {"settings": None, "pairs": digest(pairs) if pairs and pairs.is_file() else None}
    about = ScoreFile(
        replace(
            sides[-1].header.after("iris-match", recorded | dict(options.settings), kind="scores"), shard=run.shard
        ),
        search.probes.table,
        search.references.table,
        "top" if options.top else None if options.threshold is None else "threshold",
        _further_columns(search),
    )
    written = failed = left_out = matches = 0
    with score_writer(run.output, form, about, run.reads) as add:
        for result in results:
            add(scores := result.scores)
            written += len(scores.probe)
            failed += int(np.count_nonzero(np.isnan(scores.comparison.distance)))
            left_out += result.left_out
            matches += int(search.matches(scores).sum()) if "match" in about.further else len(scores.probe)
    log.info("%d pairs, %d failed; left out %d that share a capture or a sequence", written, failed, left_out)
    return Tally(matches, left_out)


def _template_files(inputs: Sequence[Path], model: Path | None, run: Run) -> list[TemplateFile]:
    """What is not yet encoded is encoded now: as a template file beside it was, or else by default."""
    files = {path: open_template_file(path) for path in dict.fromkeys(inputs) if is_archive(path)}
    if not (earlier := [path for path in dict.fromkeys(inputs) if path not in files]):
        if model:
            raise OptionError("--model applies only to inputs that are not encoded yet")
        return [files[path] for path in inputs]
    if len(inputs) - len(files) > 2:
        raise IrisError("too many inputs: give the references, and perhaps the probes, each as one file or folder")
    from iristools.api.methods import encoder_like, make_encoder
    from iristools.commands.default_chain import ready_to_encode
    from iristools.commands.encode import write_encoded

    like, whole = next(iter(files.values()), None), replace(run, shard=None, inner=True)
    if like:
        encoder = encoder_like(like.templates.encoder, model, like.name, placement(run))
    else:
        encoder = make_encoder(None, model, {}, placement(run))
    for path in earlier:
        with tempfile.TemporaryFile() as file:
            try:
                write_encoded(file, ready_to_encode([path], encoder.takes, whole, like and like.header), encoder, whole)
            except IrisError as error:
                name = source_name(path)
                raise (error if str(error).startswith(name) else IrisError(f"{name}: {error}")) from None
            file.seek(0)
            files[path] = open_template_file(file, source_name(path))
    return [files[path] for path in inputs]


def _further_columns(search: Search) -> dict[str, Callable[[Scores], np.ndarray]]:
    columns: dict[str, Callable[[Scores], np.ndarray]] = {}
    if search.options.fmr or search.options.fpir:
        columns["match"] = search.matches
    if search.options.top and search.options.threshold is None and (mated := search.mated()) is not None:
        columns["mated"] = lambda scores: mated[scores.probe]
    return columns


def _counter(device: str) -> Callable[..., Any] | None:
    if device == "cpu":
        return None
    from iristools.gpu.matching import best_turns
    from iristools.gpu.networks import checked

    return partial(best_turns, device=checked(device))


def _listed(search: Search, path: Path, run: Run) -> Iterable[TileResult]:
    index, count = run.shard or (1, 1)
    pairs = listed_pairs(path, search.probes, search.references)[index - 1 :: count]
    tasks = [pairs[start : start + LISTED_PAIRS] for start in range(0, len(pairs), LISTED_PAIRS)]
    results = parallel_map(search.compare_listed, tasks, run, chunk=1, threads=search.comparator.vectorised)
    return progress(results, len(tasks), "tiles")


def _tiled(search: Search, run: Run, all_pairs: bool) -> Iterable[TileResult]:
    options, (index, count) = search.options, run.shard or (1, 1)
    pairs = len(search.probes) * len(search.references) // (2 if search.unordered else 1) // count
    if pairs > MAX_PAIRS and not (all_pairs or options.top or options.threshold is not None):
        raise IrisError(f"that is about {pairs:,} pairs; use --top, --threshold or --pairs, or pass --all-pairs")
    spans = search.probe_spans(count)[index - 1 :: count]
    tiles = (tile for span in spans for tile in search.tiles(span))
    results = parallel_map(search.compare_tile, tiles, run, chunk=1, threads=search.comparator.vectorised)
    shown = progress(results, sum(len(search.tiles(span)) for span in spans), "tiles")
    return search.ranked(shown) if options.top else shown
