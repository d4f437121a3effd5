import re
from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run

PLOTS = {"det": "the DET curve", "histogram": "the distances' histograms", "cmc": "the CMC curve"}


@command(
    "iris-eer",
    "iris-match codes.npz | iris-eer",
    "iris-eer before.csv after.csv --det det.svg",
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
    --labels and --pattern label the samples anew, by their names.
    """
    plots = {kind: path for kind, path in zip(PLOTS, (det, histogram, cmc), strict=True) if path}
    if any(path.suffix.lower() not in (".png", ".svg", ".pdf") for path in plots.values()):
        raise click.UsageError("A plot's name must end in .png, .svg or .pdf.")
    outputs = [path.resolve() for path in (*plots.values(), run.output) if path]
    if len(set(outputs)) < len(outputs):
        raise click.UsageError("Each output needs a file of its own.")
    if bool(genuine) != bool(impostor):
        raise click.UsageError("Give --genuine and --impostor together.")
    options.at_most_one(labels=labels, pattern=pattern)
    from iristools.commands.eer import report

    pyeer = (genuine, impostor) if genuine and impostor else None
    report(
        inputs,
        run,
        pyeer=pyeer,
        labels=labels,
        pattern=pattern,
        direction=direction,
        names=names,
        pool=pool,
        threshold=threshold,
        as_json=as_json,
        plots=plots,
    )
