from pathlib import Path

import click

from iristools.cli import methods, options
from iristools.cli.entry import NO_MATCH, command
from iristools.errors import IrisError
from iristools.registry import HAMMING, Settings
from iristools.runtime.run import Run

LEVELS = ("sequence", "eye", "subject")
RATE = options.Number(1e-12, 0.5)


@command(
    "iris-match",
    "iris-match a.png b.mp4 --fmr 1e-4 --exit-status",
    "iris-match codes.npz -o scores.csv",
    "iris-match gallery.npz probes/ --by subject --top 5 --fpir 1e-2",
)
@click.argument("inputs", metavar="[REFERENCES [PROBES]]", nargs=-1, type=options.PATH)
@methods.settings(HAMMING.options)
@click.option("--pairs", type=options.PATH, metavar="CSV", help="Compare only these: columns probe, reference.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Keep each probe's K closest references.")
@click.option("--exhaustive", is_flag=True, help="With --top, make no coarse first pass over a large gallery.")
@click.option("--threshold", type=options.Number(), help="Keep only the pairs at or below this distance.")
@click.option(
    "--fmr",
    type=RATE,
    metavar="RATE",
    help="Add the column match: the decision at this false match rate. Learned templates only.",
)
@click.option("--fpir", type=RATE, metavar="RATE", help="Likewise, at this rate of false alarms in a whole search.")
@click.option("--exit-status", is_flag=True, help=f"Exit with {NO_MATCH} if nothing matches.")
@click.option(
    "--by",
    type=click.Choice([*LEVELS, *(f"reference-{level}" for level in LEVELS)]),
    help="Give one score for all the templates of each, on both sides or among the references only.",
)
@click.option("--combine", type=click.Choice(["min", "mean"]), default="min", help="How --by fuses scores.")
@click.option("--same-capture", is_flag=True, help="Also compare what comes from one image or video, as cuts do.")
@click.option("--all-pairs", is_flag=True, help="Write more than 100 million pairs.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "npz", "bob", "pyeer"]),
    show_default="npz for -o *.npz, else csv",
    help="pyeer writes OUTPUT-genuine.txt and OUTPUT-impostor.txt.",
)
@options.stack(options.model, options.output("the scores"), options.scaling, options.device, options.failures)
@options.as_run
def main(
    inputs: tuple[Path, ...],
    run: Run,
    settings: Settings,
    pairs: Path | None,
    top: int | None,
    exhaustive: bool,
    threshold: float | None,
    fmr: float | None,
    fpir: float | None,
    exit_status: bool,
    by: str | None,
    combine: str,
    same_capture: bool,
    all_pairs: bool,
    form: str | None,
    model: Path | None,
) -> None:
    """Compare templates, and write a distance for each pair.

    One input gives each unordered pair once; two give every probe against every reference. All the shards of a
    run count as one. Images, videos, eyes and strips are first encoded as iris-encode would, and as a template
    file beside them was. Pairs that share a capture or a sequence are left out. A lower distance is more alike,
    and an empty one is a pair that could not be compared.
    """
    options.at_most_one(pairs=pairs, top=top)
    options.at_most_one(raw=settings.get("raw"), fmr=fmr, fpir=fpir)
    options.only_with(by, "with --by", "combine")
    options.only_with(top, "with --top", "exhaustive")
    options.only_with(fmr or fpir or threshold is not None, "with --fmr, --fpir or --threshold", "exit_status")
    if form == "pyeer" and not run.output:
        raise click.UsageError("--format pyeer writes two files: name their stem with -o.")
    if form in ("bob", "pyeer"):  # their files could not say that pairs are missing, or hold a decision
        options.at_most_one(format=form, top=top, threshold=threshold, shard=run.shard, fmr=fmr, fpir=fpir)
    from iristools.commands.match import MatchOptions, match

    form = form or ("npz" if run.output and run.output.suffix.lower() == ".npz" else "csv")
    chosen = MatchOptions(by, combine, top, exhaustive, threshold, fmr, fpir, same_capture, settings)
    tally = match(inputs, chosen, run, pairs=pairs, form=form, all_pairs=all_pairs, model=model)
    if exit_status and not tally.matches:
        if tally.left_out and len(inputs) > 1:
            raise IrisError("no other pair matches, but an image is on both sides; compare it too with --same-capture")
        raise SystemExit(NO_MATCH)
