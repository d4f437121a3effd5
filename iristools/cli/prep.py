import re
from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run


@command(
    "iris-prep",
    "iris-prep raw/ -o eyes",
    "iris-prep raw/ --circles circles.csv --subjects 117-249 --align --whole -o eyes",
    "iris-prep clip.mp4 | iris-normalize | iris-fuse | iris-encode -o clip.npz",
)
@click.option(
    "--circles",
    type=options.PATH,
    help="Use these boundaries: a CSV file, a USIT log, or a folder of OSIRIS or IRISSEG-CC files.",
)
@click.option("--masks", type=options.PATH, help="Use the masks in this folder, named as the images are.")
@options.labelling
@click.option("--sequences", is_flag=True, help="Take the images of each folder as the frames of a sequence.")
@click.option("--subjects", metavar="LIST", help="Keep only these subjects, as in 117-249 or 1,5,anna.")
@click.option("--align", is_flag=True, help="Scale the iris to radius 106, and cut 231×231 around the pupil.")
@click.option("--whole", is_flag=True, help="Exclude the eyes whose aligned square would leave the image.")
@options.stack(options.model, options.device, options.per_sample())
def main(
    inputs: tuple[Path, ...],
    run: Run,
    circles: Path | None,
    masks: Path | None,
    labels: Path | None,
    pattern: re.Pattern[str] | None,
    sequences: bool,
    subjects: str | None,
    align: bool,
    whole: bool,
    model: Path | None,
) -> None:
    """Find the iris in images and videos, and mask lids, lashes and glints.

    An image without a usable iris is recorded as failed, with the reason. Each eye in a video becomes a
    sequence, whose dark, blurred and closed frames are failed too. Without --labels or --pattern, identity
    comes from a known database's file names, or else from the folders and the words for left and right.
    """
    options.only_with(not (circles and masks), "where --circles and --masks leave something to find", "model")
    from iristools.commands.prep import Labelling, PrepOptions, prep

    prep(inputs, PrepOptions(Labelling(labels, pattern, sequences, subjects), circles, masks, model, align, whole), run)
