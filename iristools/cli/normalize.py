from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run


@command(
    "iris-normalize",
    "iris-normalize eyes -o strips",
    "iris-normalize my-sr-output/ --like small --shape 20x240 -o strips",
)
@click.option("--shape", type=options.SHAPE, default="64x512", help="The strip's size: radius by angle.")
@click.option("--sampling", type=click.Choice(["bilinear", "nearest"]), default="bilinear", help="How to read pixels.")
@click.option(
    "--like",
    type=options.PATH,
    metavar="SET",
    help="Borrow labels, geometry and masks from this set, for images that another program made.",
)
@options.per_sample()
def main(inputs: tuple[Path, ...], run: Run, shape: tuple[int, int], sampling: str, like: Path | None) -> None:
    """Unwrap each iris into a strip, by Daugman's rubber sheet.

    Rows run from the pupil outwards, and columns clockwise from three o'clock.
    """
    from iristools.commands.normalize import normalize

    normalize(inputs, run, shape=shape, sampling=sampling, like=like)
