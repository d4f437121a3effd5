from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.encoding import METHODS


@command(
    "iris-encode",
    "iris-encode strips -o codes.npz",
    "iris-encode new-strips --like gallery.npz -o probes.npz",
)
@click.option("--method", type=click.Choice(list(METHODS)), show_default="learned", help="The kind of template.")
@click.option("--like", type=options.PATH, metavar="NPZ", help="Encode as these templates were encoded.")
@click.option("--shape", type=options.SHAPE, show_default="20x240 for loggabor", help="The grid of a Gabor code.")
@click.option(
    "--wavelength",
    type=options.Number(1, 180),
    metavar="DEGREES",
    show_default="27",
    help="Of loggabor's filter.",
)
@options.stack(options.model, options.device, options.per_sample("the NPZ file"))
def main(**given: Any) -> None:
    """Turn strips into templates.

    The method sift takes eyes, not strips. Failed samples stay in the file, so that their pairs count as
    rejections.
    """
    for name in ("method", "shape", "wavelength"):
        options.at_most_one(like=given["like"], **{name: given[name]})
    from iristools.steps.encode import encode

    encode(**given)
