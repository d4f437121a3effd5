import time
from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.registry import TRAINING
from iristools.runtime.run import Run


@command(
    "iris-train",
    "iris-prep mine/ | iris-train code --fine-tune --minutes 20 -o mine.npz",
    "iris-train srcnn eyes --part x4 --init natural.npz -o tuned.npz",
)
@click.argument("task", type=click.Choice(list(TRAINING.builtin)), metavar="TASK")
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
@click.option("--minutes", type=options.Number(0), default=10, help="The time for the whole run.")
@click.option("--steps", type=click.IntRange(0), help="Steps for each network, in place of a time. Reproducible.")
@click.option("--validation", type=options.Number(0, 0.5), default=0.1, metavar="SHARE", help="Subjects to hold out.")
@options.stack(options.seed, options.output("the model"), options.jobs, options.device, options.as_run)
def main(
    task: str,
    inputs: tuple[Path, ...],
    run: Run,
    fine_tune: bool,
    init: tuple[Path, ...],
    join: bool,
    parts: tuple[str, ...],
    negatives: tuple[Path, ...],
    minutes: float,
    steps: int | None,
    validation: float,
    seed: int,
) -> None:
    """Train a model on sets of eyes from iris-prep.

    TASK is segmenter (for iris-prep), net, srcnn, sae or pca (for iris-sr), gmm (for iris-quality and
    iris-fuse), fuser or burst (for iris-fuse) or code (for iris-encode). Each input is taken for a camera of its own.
    Of each network, the state with the best validation is kept, which may be the one that it started from.
    A run that is stopped leaves OUTPUT.checkpoint, and the same command goes on from there.
    """
    started = time.monotonic()
    options.only_with(task == "segmenter", "to the task segmenter", "negatives")
    options.only_with(steps is None, "without --steps", "minutes")
    options.only_with(not join, "without --join", "negatives", "minutes", "steps", "validation", "device")
    if join and (inputs or parts or not init):
        raise click.UsageError("--join takes --init models, and no input or --part.")
    from iristools.commands import train

    networks = train.has_networks(task)
    options.only_with(networks, "to networks", "fine_tune", "init", "minutes", "steps", "validation", "device")
    if join:
        train.join(task, init, run, fine_tune=fine_tune)
    else:
        plan = train.Plan(task, parts, minutes, steps, validation, seed)
        train.train(inputs, plan, run, init=init, fine_tune=fine_tune, negatives=negatives, started=started)
