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
@options.stack(options.model, options.device, options.per_sample())
def main(**given: Any) -> None:
    """Fuse the strips of each sequence into one strip.

    robust registers the frames, evens out their light, rejects what disagrees, favours what is sharp, and
    restores detail with a network. mean, gq and lq are the plain mean and the means weighted by global and by
    local quality, of Othman et al. (2013). Failed frames are left out.
    """
    if given["model"] and given["method"] == "mean":
        raise click.UsageError("the method mean takes no --model.")
    from iristools.steps.fuse import fuse

    fuse(**given)
