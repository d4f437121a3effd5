"""--method, and each method's own options, from the registry."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from itertools import pairwise
from typing import Any

import click

from iristools.cli import options
from iristools.registry import Option, Stage

Decorator = Callable[[options.Function], options.Function]


def choice(stage: Stage, text: str, *, default: str = "") -> Decorator:
    """The option --method, and the methods' options, which reach the command together as `settings`."""
    methods = stage.methods if _needs_other_packages(stage, sys.argv[1:]) else stage.builtin
    owners: dict[Option, list[str]] = {}
    for name, method in methods.items():
        for option in method.options:
            owners.setdefault(next((o for o in owners if o.name == option.name), option), []).append(name)
    return options.stack(
        click.option("--method", type=click.Choice(list(methods)), show_default=default or stage.default, help=text),
        settings(
            replace(o, help=f"For {', '.join(names)}: {o.help[0].lower()}{o.help[1:]}") for o, names in owners.items()
        ),
    )


def settings(offered: Iterable[Option]) -> Decorator:
    """Flags for the registry's options. Those that were given reach the command together as `settings`."""
    flags = {option.name: _flag(option) for option in offered}

    def gather(function: options.Function) -> options.Function:
        @wraps(function)
        def gathered(**values: Any) -> None:
            given = {name: value for name in flags if (value := values.pop(name)) is not None}
            function(settings=given, **values)

        return gathered

    return options.stack(*flags.values(), gather)


def _flag(option: Option) -> Decorator:
    word = option.name.replace("_", "-")
    shown: dict[str, Any] = {"help": option.help, "default": None, "show_default": option.default or False}
    if option.kind is bool:
        return click.option(f"--{word}/--no-{word}" if option.default else f"--{word}", is_flag=True, **shown)
    limits: Any = option.limits or ()
    kinds = {tuple: options.SHAPE, float: options.Number(*limits), int: click.IntRange(*limits) if limits else int}
    return click.option(f"--{word}", type=kinds.get(option.kind, str), metavar=option.metavar, **shown)


def _needs_other_packages(stage: Stage, arguments: list[str]) -> bool:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    named = {value for flag, value in pairwise(words) if flag == "--method"}
    return bool({"-h", "--help"} & set(words) or named - set(stage.builtin))
