from pathlib import Path

import click

from iristools.cli import methods, options
from iristools.cli.entry import command
from iristools.registry import HAMMING, Settings
from iristools.runtime.run import Run


@command(
    "iris-match",
    "iris-match codes.npz -o scores.csv",
    "iris-match gallery.npz probes.npz --top 5 --fmr 1e-4",
)
@click.argument("inputs", metavar="[REFERENCES [PROBES]]", nargs=-1, type=options.PATH)
@methods.settings(HAMMING.options)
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
def main(
    inputs: tuple[Path, ...],
    run: Run,
    settings: Settings,
    pairs: Path | None,
    top: int | None,
    exhaustive: bool,
    threshold: float | None,
    fmr: float | None,
    by: str | None,
    combine: str,
    all_pairs: bool,
    form: str | None,
) -> None:
    """Compare templates, and write a distance for each pair.

    One template file gives each unordered pair once; two give every probe against every reference. All the
    shards of a run count as one file. Pairs that share a capture or a sequence are left out. A lower distance
    is more alike, and an empty one is a pair that could not be compared.
    """
    options.at_most_one(pairs=pairs, top=top)
    options.at_most_one(raw=settings.get("raw"), fmr=fmr)
    options.only_with(by, "with --by", "combine")
    options.only_with(top, "with --top", "exhaustive")
    if form == "pyeer" and not run.output:
        raise click.UsageError("--format pyeer writes two files: name their stem with -o.")
    if form in ("bob", "pyeer"):  # their files could not say that pairs are missing, or hold a decision
        options.at_most_one(format=form, top=top, threshold=threshold, shard=run.shard, fmr=fmr)
    from iristools.commands.match import MatchOptions, match

    form = form or ("npz" if run.output and run.output.suffix.lower() == ".npz" else "csv")
    chosen = MatchOptions(by, combine, top, exhaustive, threshold, fmr, settings=settings)
    match(inputs, chosen, run, pairs=pairs, form=form, all_pairs=all_pairs)
