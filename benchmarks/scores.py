"""Writing scores, and evaluating very many."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from timing import command, table

from iristools.files.header import Header
from iristools.files.scores.writing import ScoreFile, score_writer
from iristools.matching.comparison import Comparison, Scores


def samples(count: int) -> pl.DataFrame:
    """Names as long as CASIA's, five to an eye."""
    eyes = [f"S{index // 5:04d}L" for index in range(count)]
    return pl.DataFrame({"name": [f"{e[2:5]}/L/{e}{i % 5:02d}.jpg" for i, e in enumerate(eyes)], "eye": eyes})


def random_scores(probes: range, count: int) -> Iterator[Scores]:
    rng = np.random.default_rng(probes.start)
    for start in probes[:: max((1 << 18) // count, 1)]:
        rows = np.arange(start, min(start + max((1 << 18) // count, 1), probes.stop))
        probe, reference = rows.repeat(count), np.tile(np.arange(count), len(rows))
        distance = 0.47 + 0.015 * rng.standard_normal(len(probe)) - 0.08 * (probe // 5 == reference // 5)
        rotation, bits = (
            rng.integers(-8, 9, len(probe)).astype("f4") * 1.5,
            rng.integers(3000, 9600, len(probe)),
        )
        yield Scores(probe, reference, Comparison(distance.round(6), rotation, bits))


def write(path: Path, form: str, count: int, shard: tuple[int, int] | None = None) -> float:
    """All pairs of so many samples, or a share of them. Gives the CPU time of the writing alone."""
    index, shards = shard or (1, 1)
    about, spent = ScoreFile(Header("scores", shard=shard), samples(count), samples(count)), 0.0
    with score_writer(path, form, about, []) as add:
        for scores in random_scores(range((index - 1) * count // shards, index * count // shards), count):
            start = time.process_time()
            add(scores)
            spent += time.process_time() - start
    return spent


def scores(options: Namespace, folder: Path) -> None:
    count = 3163
    rows = [["Writing CSV", f"{count**2 / write(folder / 'ten.csv', 'csv', count) / 1e6:.1f} M rows a second"]]
    write(folder / "ten.npz", "npz", count)
    write(folder / "ten", "pyeer", count)
    lines = {
        "`iris-eer`, CSV": "iris-eer ten.csv",
        "`iris-eer`, NPZ": "iris-eer ten.npz",
        "`iris-eer`, pyeer's files": "iris-eer --genuine ten-genuine.txt --impostor ten-impostor.txt",
    }
    if options.peers:
        command("(sed 's/^/1 /' ten-genuine.txt; sed 's/^/-1 /' ten-impostor.txt) > ten.bob", folder)
        lines["pyeer, without plots"] = (
            f"{options.peers}/bin/geteerinf -p . -g ten-genuine.txt -i ten-impostor.txt -e x -np"
        )
        lines["`bob measure metrics`"] = f"{options.peers}/bin/bob measure metrics ten.bob"
    rows += [[name, command(line, folder, cores=1)] for name, line in lines.items()]
    table("10 M scores, one core", ["", "Cost"], rows)


def billion(options: Namespace, folder: Path) -> None:
    """Needs 22 GB of disk."""
    for index in range(1, 11):
        write(folder / f"part{index}.npz", "npz", 31_623, (index, 10))
    table(
        "1,000 M scores in 10 NPZ shards",
        ["", "Cost"],
        [["`iris-eer`", command("iris-eer part*.npz", folder, cores=1)]],
    )
