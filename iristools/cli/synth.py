import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run


@command(
    "iris-synth",
    "iris-synth --eyes 40 --captures 4 -o eyes",
    "iris-synth --captures 2 --frames 8 | iris-normalize | iris-fuse -o fused",
)
@click.option("--eyes", type=click.IntRange(1), default=20, help="How many identities.")
@click.option("--captures", type=click.IntRange(1), default=4, help="Stills or sequences of each.")
@click.option(
    "--shape",
    type=options.Pair("ROWSxCOLUMNS", "[x×]", lambda *sides: 16 <= min(sides) <= max(sides) <= 4096, "16 to 4096 each"),
    default="280x320",
    help="The size of an image.",
)
@click.option("--radius", type=options.Number(4, 1000), show_default="a third of the rows", help="Of the iris.")
@click.option("--varied", is_flag=True, help="Draw from a far wider range of cameras and eyes.")
@click.option("--closed", is_flag=True, help="Draw shut eyes.")
@options.stack(options.walking, options.seed, options.samples_out, options.scaling, options.as_run)
def main(
    run: Run,
    eyes: int,
    captures: int,
    shape: tuple[int, int],
    radius: float | None,
    varied: bool,
    closed: bool,
    frames: int | None,
    severity: float,
    seed: int,
) -> None:
    """Draw artificial near-infrared eyes, with their true circles, masks and labels.

    The output is what iris-prep would give. A folder's images/ also serves as raw input, labelled by its
    parent paths.
    """
    options.only_with(frames, "with --frames", "severity")
    from iristools.commands.synth import SynthOptions, synth

    synth(SynthOptions(eyes, captures, shape, radius, varied, closed, frames, severity, seed), run)
