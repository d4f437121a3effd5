from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.rules import Rule
from iristools.runtime.run import Run


@command(
    "iris-select",
    "iris-select gallery.npz new.npz --in-place",
    "iris-select gallery.npz --where 'subject!=anna' --in-place",
    "iris-select eyes --where 'confidence<0.8' --list",
)
@options.inputs
@click.option(
    "--where",
    "rules",
    multiple=True,
    callback=options.rules,
    metavar="RULE",
    help="Keep the rows for which this holds: <, <=, > or >= for numbers, == or != for text. Repeatable.",
)
@click.option("--list", "listing", is_flag=True, help="Write the rows as CSV.")
@click.option("--in-place", is_flag=True, help="Replace the first input. Other runs that do so wait their turn.")
@options.stack(options.output("the result"), options.picture, options.as_run)
def main(inputs: tuple[Path, ...], run: Run, rules: list[Rule], listing: bool, in_place: bool) -> None:
    """Join and cut template files, or sample sets.

    A sample that is there already is taken once. Another with the same path gets a number, as in a~2.png.
    What no rule keeps leaves nothing behind, and a result with no sample is refused.
    """
    options.at_most_one(in_place=in_place, list=listing, format=run.picture)
    options.at_most_one(in_place=in_place, output=run.output)
    if in_place and not (inputs and (inputs[0].is_dir() or inputs[0].is_file())):
        raise click.UsageError("--in-place needs a file or a folder as the first input.")
    from iristools.commands.select import select

    select(inputs, rules, run, listing=listing, in_place=in_place)
