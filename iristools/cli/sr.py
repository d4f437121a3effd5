from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.superres import METHODS


@command(
    "iris-sr",
    "iris-prep small/ | iris-sr -o large",
    "iris-sr photos/ --factor 4 --model mine.onnx -o large",
)
@click.option("--method", type=click.Choice(list(METHODS)), show_default="net, or the model's", help="How to enlarge.")
@options.stack(options.sizing("Enlarge"), options.model, options.device, options.per_sample())
def main(**given: Any) -> None:
    """Enlarge images by super-resolution.

    By default, restore the size from before iris-downscale, or else enlarge the eye's region until the iris
    has radius 106. An image that is already large enough passes unchanged. --model also takes an ONNX file.
    """
    options.at_most_one(size=given["size"], factor=given["factor"])
    from iristools.steps.sr import enlarge

    enlarge(**given)
