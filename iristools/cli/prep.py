import re
from pathlib import Path

import click

from iristools import limits
from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run


def _frames(ctx: click.Context, param: click.Parameter, text: str | None) -> range:
    match = re.fullmatch(r"(\d*):(\d*)(?::0*([1-9]\d*))?", text or ":")
    if not match or not (frames := range(int(match[1] or 0), int(match[2] or limits.FRAMES), int(match[3] or 1))):
        raise click.BadParameter(f"{text!r} is not a range from 0, such as 100:200, 100: or ::5.")
    return frames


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
@click.option("--strips", is_flag=True, help="The images are strips from another program: only label and mask them.")
@click.option("--both-eyes", is_flag=True, help="Keep both eyes of a still, not just the clearest.")
@click.option("--frames", callback=_frames, metavar="START:STOP:STEP", help="Read only these frames of each video.")
@click.option("--cut", type=click.IntRange(1), metavar="N", help="Cut each sequence into sequences of N frames.")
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
    strips: bool,
    both_eyes: bool,
    frames: range,
    cut: int | None,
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
    With --masks and no --circles, the boundaries are fitted to the masks.
    """
    options.only_with(not (circles and masks), "where --circles and --masks leave something to find", "model")
    options.only_with(not strips, "without --strips", "circles", "both_eyes", "frames", "align", "whole", "model")
    options.only_with(not both_eyes, "without --both-eyes", "circles", "masks", "sequences")
    from iristools.commands.prep import Labelling, PrepOptions, prep

    labelling = Labelling(labels, pattern, sequences, subjects)
    prep(inputs, PrepOptions(labelling, circles, masks, model, align, whole, frames, cut, both_eyes, strips), run)
