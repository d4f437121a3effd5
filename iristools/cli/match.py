from pathlib import Path
from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.matching import MAX_ROTATION


@command(
    "iris-match",
    "iris-match codes.npz -o scores.csv",
    "iris-match gallery.npz probes.npz --top 5 --fmr 1e-4",
)
@click.argument("inputs", metavar="[REFERENCES [PROBES]]", nargs=-1, type=options.PATH)
@click.option(
    "--max-rotation",
    type=options.Number(0, 180),
    default=MAX_ROTATION,
    metavar="DEGREES",
    help="How far to turn a probe, each way.",
)
@click.option("--raw", is_flag=True, help="Give the plain fractional Hamming distance.")
@click.option("--pairs", type=options.PATH, metavar="CSV", help="Compare only these: columns probe, reference.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Keep each probe's K closest references.")
@click.option("--exhaustive", is_flag=True, help="With --top, make no coarse first pass over a large gallery.")
@click.option("--threshold", type=options.Number(), help="Keep only the pairs at or below this distance.")
@click.option(
    "--fmr",
    type=options.Number(1e-12, 0.5),
    metavar="RATE",
    help="Add the column match: the decision at this false match rate. Learned templates only.",
)
@click.option(
    "--by",
    type=click.Choice(["sequence", "reference-sequence"]),
    help="Fuse scores: sequences against sequences (N to M), or frames against sequences (N to 1).",
)
@click.option("--combine", type=click.Choice(["min", "mean"]), default="min", help="How --by fuses scores.")
@click.option("--all-pairs", is_flag=True, help="Write more than 100 million pairs.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "npz", "bob", "pyeer"]),
    show_default="npz for -o *.npz, else csv",
    help="pyeer writes OUTPUT-genuine.txt and OUTPUT-impostor.txt.",
)
@options.stack(options.output("the scores"), options.scaling, options.device, options.as_run)
def main(inputs: tuple[Path, ...], pairs: Path | None, form: str | None, all_pairs: bool, run: Any, **how: Any) -> None:
    """Compare templates, and write a distance for each pair.

    One template file gives each unordered pair once; two give every probe against every reference. All the
    shards of a run count as one file. Pairs that share a capture or a sequence are left out. A lower distance
    is more alike, and an empty one is a pair that could not be compared.
    """
    options.at_most_one(pairs=pairs, top=how["top"])
    options.at_most_one(raw=how["raw"], fmr=how["fmr"])
    options.at_most_one(by=how["by"], fmr=how["fmr"])
    if form == "pyeer" and not run.output:
        raise click.UsageError("--format pyeer writes two files: name their stem with -o.")
    if form in ("bob", "pyeer"):  # their files could not say that pairs are missing
        options.at_most_one(format=form, top=how["top"], threshold=how["threshold"], shard=run.shard)
    from iristools.steps.match import Matching, match

    form = form or ("npz" if run.output and run.output.suffix.lower() == ".npz" else "csv")
    match(inputs, Matching(**how), run, pairs=pairs, form=form, all_pairs=all_pairs)
