from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.fusion import METHODS


@command(
    "iris-fuse",
    "iris-prep clips/ | iris-normalize | iris-fuse -o fused",
    "iris-fuse strips --method mean --no-enlarge -o fused",
)
@click.option("--method", type=click.Choice(list(METHODS)), default="robust", help="How to weight the frames.")
@click.option("--enlarge/--no-enlarge", default=True, help="For mean, gq and lq: enlarge twofold first.")
@click.option("--register", is_flag=True, help="For mean, gq and lq: turn the frames by phase correlation.")
@options.stack(options.model, options.per_sample())
def main(**given: Any) -> None:
    """Fuse the strips of each sequence into one strip.

    robust registers the frames, evens out their light, rejects what disagrees and favours what is sharp.
    mean, gq and lq are the plain mean and the means weighted by global and by local quality, of Othman et
    al. (2013). Failed frames are left out.
    """
    if given["model"] and given["method"] not in ("gq", "lq"):
        raise click.UsageError("--model is for the methods gq and lq.")
    from iristools.steps.fuse import fuse

    fuse(**given)
