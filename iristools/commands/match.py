"""iris-match: templates to scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from iristools.errors import IrisError
from iristools.files.scores.pair_lists import listed_pairs
from iristools.files.scores.writing import ScoreFile, score_writer
from iristools.files.sources import STDIN, digest
from iristools.files.templates import by_run, open_template_file
from iristools.matching.search import MatchOptions, Search, TileResult
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run, log, progress

MAX_PAIRS = 100_000_000  # written without --all-pairs: about 7 GB of CSV
LISTED_PAIRS = 1024  # in one task


def match(
    inputs: Sequence[Path], options: MatchOptions, run: Run, *, pairs: Path | None, form: str, all_pairs: bool
) -> None:
    sides = by_run([open_template_file(path) for path in inputs or [STDIN]])
    if len(sides) > 2:
        raise IrisError("too many inputs: give the references, and perhaps the probes")
    search = Search([side.templates for side in sides], options, _counter(run.device))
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
        search.matches if options.fmr or options.fpir else None,
    )
    written = failed = left_out = 0
    with score_writer(run.output, form, about, run.reads) as add:
        for result in results:
            add(result.scores)
            written += len(result.scores.probe)
            failed += int(np.count_nonzero(np.isnan(result.scores.comparison.distance)))
            left_out += result.left_out
    log.info("%d pairs, %d failed; left out %d that share a capture or a sequence", written, failed, left_out)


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
