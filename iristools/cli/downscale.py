from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run

PIXELS = options.Number(0, 50)


@command(
    "iris-downscale",
    "iris-downscale eyes --size 29 -o small",
    "iris-downscale eyes --factor 4 --defocus 1 --noise 4 --jpeg 70 -o poor",
    "iris-downscale eyes --frames 8 -o sequences",
)
@options.sizing("Shrink")
@click.option("--kernel", type=click.Choice(["bicubic", "bilinear"]), default="bicubic", help="How to shrink.")
@click.option("--defocus", type=PIXELS, default=0, metavar="PIXELS", help="Radius of a blur disc.")
@click.option("--motion", type=PIXELS, default=0, metavar="PIXELS", help="Length of a motion streak.")
@click.option("--noise", type=options.Number(0, 255), default=0, metavar="LEVELS", help="Gaussian noise's σ.")
@click.option("--jpeg", type=click.IntRange(0, 100), default=0, metavar="QUALITY", help="Compress; 0 does not.")
@options.stack(options.walking, options.seed, options.per_sample())
def main(
    inputs: tuple[Path, ...],
    run: Run,
    size: int | None,
    factor: float | None,
    kernel: str,
    defocus: float,
    motion: float,
    noise: float,
    jpeg: int,
    frames: int | None,
    severity: float,
    seed: int,
) -> None:
    """Shrink images as MATLAB's imresize does, and degrade them as cameras do.

    Geometry and masks keep their precision. Lengths are in pixels of the output. With --frames, each eye
    becomes a simulated sequence of a person walking past a camera, which chooses its own degradations.
    """
    options.at_most_one(size=size, factor=factor, frames=frames)
    if not (size or factor or frames):
        raise click.UsageError("Give --size, --factor or --frames.")
    options.only_with(not frames, "with --size or --factor", "kernel", "defocus", "motion", "noise", "jpeg")
    options.only_with(frames, "with --frames", "severity")
    from iristools.commands.downscale import Degradation, downscale, simulate

    if frames:
        simulate(inputs, run, frames=frames, severity=severity, seed=seed)
    else:
        downscale(inputs, Degradation(kernel, defocus, motion, noise, jpeg), run, size=size, factor=factor, seed=seed)
