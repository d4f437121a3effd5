"""iris-match: templates to scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.models import checked_device
from iristools.files.scores import NOBODY, ScoreFile, Scores, joined, score_writer
from iristools.files.sources import STDIN, digest
from iristools.files.templates import open_collections
from iristools.matching.codes import threshold_at
from iristools.matching.comparison import uncompared
from iristools.steps.pairing import listed_pairs
from iristools.steps.parallel import parallel_map
from iristools.steps.run import Run, log, progress
from iristools.steps.tiles import Matching, Result, Tiling

MAX_PAIRS = 100_000_000  # written without --all-pairs
LISTED_PAIRS = 1024  # in one task


def match(inputs: Sequence[Path], how: Matching, run: Run, *, pairs: Path | None, form: str, all_pairs: bool) -> None:
    collections = open_collections(inputs or [STDIN])
    if len(collections) > 2:
        raise IrisError("too many inputs: give the references, and perhaps the probes")
    if how.fmr and not collections[0].encoder.get("calibrated"):
        raise IrisError("--fmr needs calibrated templates: use iris-encode --method learned, or --threshold")
    tiling = Tiling(collections, how, checked_device(run.device))
    results = _listed(tiling, pairs, run) if pairs else _tiled(tiling, run, all_pairs)
    options = vars(how) | {"pairs": digest(pairs) if pairs and pairs.is_file() else None}
    about = ScoreFile(
        replace(collections[-1].header.after("iris-match", options, kind="scores"), shard=run.shard),
        tiling.probes.table,
        tiling.references.table,
        "top" if how.top else None if how.threshold is None else "threshold",
        how.fmr and threshold_at(how.fmr),
    )
    written = failed = left_out = 0
    with score_writer(run.output, form, about, run.reads) as add:
        for result in results:
            add(result.scores)
            written += len(result.scores.probe)
            failed += int(np.count_nonzero(np.isnan(result.scores.comparison.distance)))
            left_out += result.left_out
    log.info("%d pairs, %d failed; left out %d that share a capture or a sequence", written, failed, left_out)


def _listed(tiling: Tiling, path: Path, run: Run) -> Iterable[Result]:
    index, count = run.shard or (1, 1)
    pairs = listed_pairs(path, tiling.probes, tiling.references)[index - 1 :: count]
    tasks = [pairs[start : start + LISTED_PAIRS] for start in range(0, len(pairs), LISTED_PAIRS)]
    results = parallel_map(tiling.compare_listed, tasks, run, chunk=1, threads=tiling.binary)
    return progress(results, len(tasks), "tiles")


def _tiled(tiling: Tiling, run: Run, all_pairs: bool) -> Iterable[Result]:
    how, (index, count) = tiling.how, run.shard or (1, 1)
    pairs = len(tiling.probes) * len(tiling.references) // (2 if tiling.unordered else 1) // count
    if pairs > MAX_PAIRS and not (all_pairs or how.top or how.threshold is not None):
        raise IrisError(f"that is about {pairs:,} pairs; use --top, --threshold or --pairs, or pass --all-pairs")
    spans = tiling.probe_spans(count)[index - 1 :: count]
    tiles = (tile for span in spans for tile in tiling.tiles(span))
    results = parallel_map(tiling.compare_tile, tiles, run, chunk=1, threads=tiling.binary)
    shown = progress(results, sum(len(tiling.tiles(span)) for span in spans), "tiles")
    return _ranked(shown, how.top, how.threshold is None) if how.top else shown


def _ranked(results: Iterable[Result], top: int, list_failures: bool) -> Iterator[Result]:
    """Each probe's closest references over all its tiles, closest first."""
    for probes, group in groupby(results, lambda result: result.probes):
        tiles = list(group)
        scores = joined([tile.scores for tile in tiles])
        if list_failures:
            lost = np.setdiff1d(probes, scores.probe)
            scores = joined([scores, Scores(lost, np.full(len(lost), NOBODY), uncompared(len(lost)))])
        scores = scores.at(np.lexsort((scores.comparison.distance, scores.probe)))
        rank = np.arange(len(scores.probe)) - np.searchsorted(scores.probe, scores.probe)
        yield Result(probes, scores.at(rank < top), sum(tile.left_out for tile in tiles))
