import re
from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run

PLOTS = {
    "det": "the DET curve",
    "histogram": "the distances' histograms",
    "cmc": "the CMC curve",
    "edc": "the curve of --reject",
}


@command(
    "iris-eer",
    "iris-match codes.npz | iris-eer",
    "iris-eer before.csv after.csv --det det.svg",
    "iris-eer scores.csv --samples quality.csv --reject usable_area --edc edc.svg",
    "iris-eer --genuine genuine.txt --impostor impostor.txt --json",
)
@click.argument("inputs", metavar="[SCORES]...", nargs=-1, type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Write JSON: an object, or a list for several files.")
@options.stack(
    *(
        click.option(f"--{kind}", type=options.OUTPUT, help=f"Plot {what} into this PNG, SVG or PDF file.")
        for kind, what in PLOTS.items()
    )
)
@click.option("--threshold", type=options.Number(), help="Also give FMR and FNMR at this score.")
@click.option(
    "--worst", type=click.IntRange(1, 100_000), metavar="N", help="Write the N worst pairs of each kind, as CSV."
)
@click.option("--samples", type=options.PATH, metavar="CSV", help="A manifest or a table from iris-quality.")
@click.option("--by", metavar="COLUMN", help="Give the rates for each value or quartile of this column of --samples.")
@click.option("--reject", metavar="COLUMN", help="Give the FNMR as the samples lowest in this column are discarded.")
@click.option("--name", "names", multiple=True, help="What to call each file in the output. Repeatable.")
@click.option("--pool", is_flag=True, help="Evaluate all the files as one.")
@click.option("--genuine", type=options.PATH, help="pyeer's file of genuine scores.")
@click.option("--impostor", type=options.PATH, help="pyeer's file of impostor scores.")
@click.option(
    "--direction",
    type=click.Choice(["distance", "similarity"]),
    show_default="as the format has it",
    help="Whether lower or higher scores are more alike.",
)
@options.stack(options.labelling, options.output("the report"), options.jobs, options.as_run)
def main(
    inputs: tuple[Path, ...],
    run: Run,
    as_json: bool,
    det: Path | None,
    histogram: Path | None,
    cmc: Path | None,
    edc: Path | None,
    worst: int | None,
    samples: Path | None,
    by: str | None,
    reject: str | None,
    threshold: float | None,
    names: tuple[str, ...],
    pool: bool,
    genuine: Path | None,
    impostor: Path | None,
    direction: str | None,
    labels: Path | None,
    pattern: re.Pattern[str] | None,
) -> None:
    """Report the equal error rate and other figures of scores.

    Several files are shown side by side, and each is tested against the first. All the shards of a run count
    as one file. Failed pairs count as rejections. The scores of bob, pyeer, OSIRIS and USIT are read too.
    Searches, also those cut by iris-match --top, get FPIR and FNIR.
    --labels and --pattern label the samples anew, by their names.
    """
    plots = {kind: path for kind, path in zip(PLOTS, (det, histogram, cmc, edc), strict=True) if path}
    if any(path.suffix.lower() not in (".png", ".svg", ".pdf") for path in plots.values()):
        raise click.UsageError("A plot's name must end in .png, .svg or .pdf.")
    outputs = [path.resolve() for path in (*plots.values(), run.output) if path]
    if len(set(outputs)) < len(outputs):
        raise click.UsageError("Each output needs a file of its own.")
    if bool(genuine) != bool(impostor):
        raise click.UsageError("Give --genuine and --impostor together.")
    options.at_most_one(labels=labels, pattern=pattern)
    options.only_with(samples, "with --samples", "by", "reject")
    options.only_with(by or reject, "with --by or --reject", "samples")
    options.only_with(reject, "with --reject", "edc")
    options.only_with(as_json or not worst, "to the report, which --worst replaces unless there is --json", "samples")
    from iristools.commands.eer import EerOptions, report

    pyeer = (genuine, impostor) if genuine and impostor else None
    chosen = EerOptions(
        pyeer, labels, pattern, direction, names, pool, threshold, worst, samples, by, reject, as_json, plots
    )
    report(inputs, chosen, run)
