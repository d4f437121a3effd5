"""Options that several commands share."""

import math
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from iristools.errors import OptionError
from iristools.rules import Rule, parse_rule
from iristools.runtime.run import Run

Function = Callable[..., Any]

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)  # of something to read
OUTPUT = click.Path(path_type=Path, allow_dash=True, readable=False)
RUN_FIELDS = ("output", "picture", "jobs", "cluster", "shard", "device", "skip_unreadable", "max_failed")


class Number(click.FloatRange):
    """A range that, unlike click's, keeps out NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


class Pair(click.ParamType):
    """Two positive whole numbers around a separator, as in 64x512."""

    def __init__(self, name: str, separator: str, valid: Callable[[int, int], bool], rule: str) -> None:
        self.name, self.separator, self.valid, self.rule = name, separator, valid, rule

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        match = re.fullmatch(rf"(\d+){self.separator}(\d+)", value)
        if not match or not self.valid(int(match[1]), int(match[2])):
            self.fail(f"{value!r} is not {self.name} with {self.rule}.", param, ctx)
        return int(match[1]), int(match[2])


SHAPE = Pair("ROWSxCOLUMNS", "[x×]", lambda *sides: all(4 <= side <= 4096 for side in sides), "4 to 4096 each")
SHARD = Pair("I/N", "/", lambda index, count: 1 <= index <= count, "I from 1 to N")


def stack(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Several decorators as one, in the order in which help lists them."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def as_run(function: Function) -> Function:
    """Hand the options that say how to run to the command as one argument, `run`."""

    @wraps(function)
    def gathered(**options: Any) -> None:
        fields = {name: options.pop(name) for name in RUN_FIELDS if name in options}
        paths = [options[p.name] for p in click.get_current_context().command.params if p.type is PATH and p.name]
        reads = tuple(path for value in paths for path in (value if isinstance(value, tuple) else [value]) if path)
        function(run=Run(**fields, reads=reads), **options)

    return gathered


def output(what: str) -> Callable[[Function], Function]:
    def dash_is_stdout(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        return None if path == Path("-") else path

    text = f"Write {what} here, not to standard output."
    return click.option("-o", "--output", type=OUTPUT, callback=dash_is_stdout, help=text)


def at_most_one(**values: object) -> None:
    """Refuse two of these options together. One that was not given is None or False."""
    names = [
        f"--{name.replace('_', '-')}" for name, value in values.items() if value is not None and value is not False
    ]
    if len(names) > 1:
        raise click.UsageError(f"{names[0]} and {names[1]} cannot be combined.")


def given(name: str) -> bool:
    """Whether an option that has a default was on the command line."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def only_with(present: object, what: str, *names: str) -> None:
    """Refuse the named options if they were given without `what`, which would leave them ignored."""
    if not present and (idle := [name for name in names if given(name)]):
        raise click.UsageError(f"--{idle[0].replace('_', '-')} applies only {what}.")


def rules(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[Rule]:
    try:
        return [parse_rule(text) for text in texts]
    except OptionError as error:
        raise click.BadParameter(f"{error}.") from None


def _pattern(ctx: click.Context, param: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        pattern = None if text is None else re.compile(text)
    except re.error as error:
        raise click.BadParameter(f"not a regular expression: {error}.") from None
    if pattern and not {"eye", "subject", "sequence"} & set(pattern.groupindex):
        raise click.BadParameter("it needs a group named eye, subject or sequence, as in (?P<eye>[^_]+)_.")
    return pattern


labelling = stack(
    click.option("--labels", type=PATH, metavar="CSV", help="Columns path and eye; perhaps subject and sequence."),
    click.option(
        "--pattern",
        callback=_pattern,
        metavar="REGEX",
        help="Take labels from each path, by the named groups eye, subject, side and sequence.",
    ),
)
inputs = click.argument("inputs", metavar="[IN]...", nargs=-1, type=PATH)
jobs = click.option("-j", "--jobs", type=click.IntRange(1), show_default="all cores", help="Parallel workers.")
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seed of all random choices.")
model = click.option("--model", type=PATH, help="A model from iris-train, in place of the shipped one.")
device = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Compute on the CPU or an NVIDIA GPU."
)
scaling = stack(
    jobs,
    click.option("--shard", type=SHARD, help="Do only part I of N. Later tools take all N parts together."),
    click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
)
failures = stack(
    click.option("--skip-unreadable", is_flag=True, help="Record unreadable files as failed, and go on."),
    click.option(
        "--max-failed",
        type=Number(0, 1),
        default=0.5,
        metavar="SHARE",
        help="Exit with 1 if a larger share of the stills or sequences fails.",
    ),
)


walking = stack(
    click.option(
        "--frames",
        type=click.IntRange(1, 1000),
        metavar="N",
        help="Make each eye a simulated sequence of N frames.",
    ),
    click.option("--severity", type=Number(0, 3), default=1, help="How poor those frames are."),
)


def sizing(verb: str) -> Callable[[Function], Function]:
    return stack(
        click.option("--size", type=click.IntRange(1), metavar="N", help=f"{verb} the longer side to N pixels."),
        click.option("--factor", type=Number(1), metavar="F", help=f"{verb} each side F times."),
    )


picture = click.option(
    "--format",
    "picture",
    type=click.Choice(["png", "jpg", "tif", "bmp", "pgm", "jp2", "webp", "gif"]),
    help="Write one image file in this format, as -o NAME.png does.",
)
samples_out = stack(output("a sample folder, or the one sample's image,"), picture)


def per_sample(out: Callable[[Function], Function] = samples_out) -> Callable[[Function], Function]:
    """The input, the output and the run options of a tool that works sample by sample."""
    return stack(inputs, out, scaling, failures, as_run)
