from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run

QUANTIZERS = {"h264": 23, "mpeg4": 4, "mjpeg": 4}  # about what cameras use
PIXELS = options.Number(0, 50)


@command(
    "iris-downscale",
    "iris-downscale eyes --size 29 -o small",
    "iris-downscale eyes --factor 4 --defocus 1 --noise 4 --jpeg 70 -o poor",
    "iris-downscale eyes --frames 8 -o sequences",
    "iris-downscale raw/ --frames 16 --factor 7 --kernel area --noise 3 --codec h264 -o clips",
)
@options.sizing("Shrink")
@click.option("--kernel", type=click.Choice(["bicubic", "bilinear", "area"]), default="bicubic", help="How to shrink.")
@click.option("--defocus", type=PIXELS, default=0, metavar="PIXELS", help="Radius of a blur disc.")
@click.option("--motion", type=PIXELS, default=0, metavar="PIXELS", help="Length of a motion streak.")
@click.option("--noise", type=options.Number(0, 255), default=0, metavar="LEVELS", help="Gaussian noise's σ.")
@click.option("--jpeg", type=click.IntRange(0, 100), default=0, metavar="QUALITY", help="Compress; 0 does not.")
@click.option("--codec", type=click.Choice(list(QUANTIZERS)), help="Pass each sequence through this video codec.")
@click.option(
    "--quantizer",
    type=click.IntRange(1, 51),
    show_default=", ".join(f"{value} for {codec}" for codec, value in QUANTIZERS.items()),
    help="The codec's CRF or qscale; higher is worse.",
)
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
    codec: str | None,
    quantizer: int | None,
    frames: int | None,
    severity: float,
    seed: int,
) -> None:
    """Shrink images as MATLAB's imresize does, and degrade them as cameras do.

    Geometry and masks keep their precision. Lengths are in pixels of the output. With --frames and a size, each
    image becomes a simulated clip in which it drifts a little. With --frames alone, each eye becomes a simulated
    walk past a camera, which chooses its own degradations.
    """
    options.at_most_one(size=size, factor=factor)
    if not (size or factor or frames):
        raise click.UsageError("Give --size, --factor or --frames.")
    options.only_with(
        size or factor, "with --size or --factor", "kernel", "defocus", "motion", "noise", "jpeg", "codec"
    )
    options.only_with(frames and not (size or factor), "with --frames alone", "severity")
    options.only_with(frames, "with --frames", "codec")
    options.only_with(codec, "with --codec", "quantizer")
    if codec != "h264" and (quantizer or 0) > 31:
        raise click.UsageError(f"The --quantizer of {codec} ends at 31.")
    from iristools.commands.downscale import Degradation, DownscaleOptions, downscale

    how = Degradation(kernel, defocus, motion, noise, jpeg, codec or "", quantizer or QUANTIZERS.get(codec or "", 0))
    downscale(inputs, DownscaleOptions(how, size, factor, frames, severity, seed), run)
