"""Man pages and shell completions, generated from the commands: python -m iristools.cli.manual FOLDER

The completions are plain shell code, so pressing Tab starts no Python.
"""

import inspect
import shlex
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import click

from iristools import __version__
from iristools.cli.entry import EXIT_CODES, NO_MATCH, Command

VERBS = (
    *("prep", "downscale", "sr", "quality", "normalize", "fuse"),
    *("encode", "match", "eer", "select", "train", "synth", "view"),
)


def generated() -> dict[str, str]:
    """The text of every file, by its path."""
    files = {}
    for verb in VERBS:
        command = import_module(f"iristools.cli.{verb}").main
        files[f"man/{command.name}.1"] = "\n".join(_man_page(command)) + "\n"
        for path, lines in (("bash/{}", _bash), ("zsh/_{}", _zsh), ("fish/{}.fish", _fish)):
            files[f"completions/{path.format(command.name)}"] = "\n".join(lines(command)) + "\n"
    return files


def _context(command: Command) -> click.Context:
    return click.Context(command, **command.context_settings)


def _options(command: Command) -> list[click.Option]:
    options = [param for param in command.get_params(_context(command)) if isinstance(param, click.Option)]
    for option in options:
        option.opts.sort(key=len)  # some releases of click give -h and --help in any order
    return options


def _choices(param: click.Parameter) -> str:
    return " ".join(getattr(param.type, "choices", ()))


def _roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" * text.startswith(".") + "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)


def _man_page(command: Command) -> Iterator[str]:
    name, context = _roff(str(command.name)), _context(command)
    paragraphs = [" ".join(part.split()) for part in inspect.cleandoc(command.help or "").split("\n\n")]
    yield f'.TH {name.upper()} 1 "" "iristools {__version__}" "iristools manual"'
    yield f".SH NAME\n{name} \\- {_roff(paragraphs[0].rstrip('.'))}"
    yield f".SH SYNOPSIS\n.B {name}\n{_roff(' '.join(command.collect_usage_pieces(context)))}"
    yield ".SH DESCRIPTION\n" + "\n.PP\n".join(map(_roff, paragraphs))
    yield ".SH OPTIONS"
    for flags, text in filter(None, (option.get_help_record(context) for option in _options(command))):
        yield f".TP\n.B {_roff(flags)}\n{_roff(text)}"
    yield ".SH EXAMPLES\n.nf\n" + "\n".join(map(_roff, command.examples.splitlines())) + "\n.fi"
    yield ".SH EXIT STATUS"
    yield from (
        f".TP\n.B {code}\n{_roff(meaning)}"
        for code, meaning in EXIT_CODES.items()
        if code != NO_MATCH or command.name == "iris-match"
    )
    others = [rf"\fBiris\-{verb}\fR(1)" for verb in VERBS if f"iris-{verb}" != command.name]
    yield ".SH SEE ALSO\n.nh\n.ad l\n" + ",\n".join(others)


def _bash(command: Command) -> Iterator[str]:
    function = "_" + str(command.name).replace("-", "_")
    flags = " ".join(flag for option in _options(command) for flag in (*option.opts, *option.secondary_opts))
    yield f'{function}() {{\n    local words=\n    [[ $2 == -* ]] && words="{flags}"\n    case $3 in'
    for param in filter(_choices, command.params):
        before = "|".join(param.opts) if isinstance(param, click.Option) else command.name
        yield f'        {before}) words="{_choices(param)}" ;;'
    yield '    esac\n    COMPREPLY=($(compgen -W "$words" -- "$2"))\n}'
    yield f"complete -o default -F {function} {command.name}"


def _zsh(command: Command) -> Iterator[str]:
    yield f"#compdef {command.name}\n\n_arguments -s \\"
    for option in _options(command):
        text = str(option.help).replace("[", r"\[").replace("]", r"\]")
        action = f"({_choices(option)})" if _choices(option) else "_files" * isinstance(option.type, click.Path)
        value = "" if option.is_flag else f":{option.name}:{action}"
        for flag in (*option.opts, *option.secondary_opts):
            yield "  " + shlex.quote(f"{'*' * option.multiple}{flag}[{text}]{value}") + " \\"
    for param in filter(_choices, command.params):
        if isinstance(param, click.Argument):
            yield f"  '1:{param.name}:({_choices(param)})' \\"
    yield "  '*:input:_files'"


def _fish(command: Command) -> Iterator[str]:
    start = f"complete -c {command.name}"
    for option in _options(command):
        flags = (*option.opts, *option.secondary_opts)
        names = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in flags)
        value = "" if option.is_flag else " -r" if isinstance(option.type, click.Path) else " -x"
        values = f" -a '{_choices(option)}'" if _choices(option) else ""
        yield f"{start} {names}{value}{values} -d {shlex.quote(str(option.help))}"
    for param in filter(_choices, command.params):
        if isinstance(param, click.Argument):
            yield f"{start} -n __fish_is_first_arg -x -a '{_choices(param)}'"


if __name__ == "__main__":
    for path, text in generated().items():
        Path(sys.argv[1], path).parent.mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], path).write_text(text, encoding="utf-8")
