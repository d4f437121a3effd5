from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.runtime.run import Run


@command(
    "iris-view",
    "iris-view eyes -o sheet.png",
    "iris-view small restored strips --limit 10 -o sheet.png",
    "iris-eer scores.csv --worst 10 > worst.csv; iris-view eyes --pairs worst.csv -o worst.png",
)
@options.inputs
@click.option("--limit", type=click.IntRange(1), default=48, help="How many samples to draw.")
@click.option("--columns", type=click.IntRange(1), show_default="what fits", help="Samples in a row.")
@click.option("--size", type=click.IntRange(32, 2048), default=240, help="Of an eye; a strip is twice as wide.")
@click.option("--in-order", is_flag=True, help="Keep the input's order.")
@click.option("--plain", is_flag=True, help="Draw no circles or masks.")
@click.option("--quality", is_flag=True, help="Draw each strip's local quality below it.")
@click.option("--pairs", type=options.PATH, metavar="CSV", help="Draw these: columns probe, reference.")
@options.stack(options.output("the image"), options.picture, options.as_run)
def main(
    inputs: tuple[Path, ...],
    run: Run,
    limit: int,
    columns: int | None,
    size: int,
    in_order: bool,
    plain: bool,
    quality: bool,
    pairs: Path | None,
) -> None:
    """Draw a contact sheet of eyes or strips, with their circles and masks.

    Failed samples come first, then those of the lowest confidence. Several sets are drawn side by side.
    With --pairs, each pair is turned into register above a map of its default codes: green where they agree,
    and red where they differ as those of strangers do.
    """
    options.only_with(not pairs, "without --pairs", "in_order")
    from iristools.commands.view import ViewOptions, view

    view(inputs, ViewOptions(limit, columns, size, in_order, plain, quality, pairs), run)
