from pathlib import Path
from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.training import TASKS


@command(
    "iris-train",
    "iris-prep mine/ | iris-train code --fine-tune --minutes 20 -o mine.npz",
    "iris-train srcnn eyes --part x4 --init natural.npz -o tuned.npz",
)
@click.argument("task", type=click.Choice(list(TASKS)), metavar="TASK")
@options.inputs
@click.option("--fine-tune", is_flag=True, help="Start from the shipped model.")
@click.option(
    "--init",
    type=options.PATH,
    multiple=True,
    metavar="MODEL",
    help="Start from this model's networks. Repeatable.",
)
@click.option("--join", is_flag=True, help="Train nothing: write the --init models' networks as one model.")
@click.option("--part", "parts", multiple=True, metavar="NAME", help="Train only this network, such as x4. Repeatable.")
@click.option(
    "--negatives",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="For segmenter: pictures with no eye.",
)
@click.option("--minutes", type=options.Number(0), default=10, help="The time for all networks together.")
@click.option("--steps", type=click.IntRange(0), help="Steps for each network, in place of a time. Reproducible.")
@click.option("--validation", type=options.Number(0, 0.5), default=0.1, metavar="SHARE", help="Subjects to hold out.")
@options.stack(options.seed, options.output("the model"), options.jobs, options.device, options.as_run)
def main(
    inputs: tuple[Path, ...],
    init: tuple[Path, ...],
    fine_tune: bool,
    join: bool,
    negatives: tuple[Path, ...],
    run: Any,
    **plan: Any,
) -> None:
    """Train a model on sets of eyes from iris-prep.

    TASK is segmenter (for iris-prep), net, srcnn, sae or pca (for iris-sr), gmm (for iris-quality and
    iris-fuse), fuser (for iris-fuse) or code (for iris-encode). Each input is taken for a camera of its own.
    A run that is stopped leaves OUTPUT.checkpoint, and the same command goes on from there.
    """
    if negatives and plan["task"] != "segmenter":
        raise click.UsageError("--negatives is for the task segmenter.")
    if join and (inputs or not init):
        raise click.UsageError("--join takes --init models, and no input.")
    from iristools.steps import train

    if join:
        train.join(plan["task"], init, run, fine_tune=fine_tune)
    else:
        train.train(inputs, train.Plan(**plan), run, init=init, fine_tune=fine_tune, negatives=negatives)
