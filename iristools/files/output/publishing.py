"""Output files that appear whole or not at all, and replace nothing but an earlier output of their kind."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from iristools.errors import IrisError
from iristools.files.output.kinds import holds
from iristools.files.output.locks import locked

MOST_LINKS = 40  # in a row, as Linux allows


@contextmanager
def published(path: Path | None, kind: str, *, inputs: Iterable[Path] = (), binary: bool = True) -> Iterator[BinaryIO]:
    """A file to write, which takes its name only if the block ends well.

    No path means standard output. `kind` is a key of `kinds.SIGNATURES`, and `inputs` are what the run reads.
    """
    if path is None or is_stream(path):
        with opened_stream(path, binary=binary) as file:
            yield file
        return
    if not path.parent.is_dir():
        raise IrisError(f"{path}: its folder does not exist; create it first")
    if path.is_dir():
        raise IrisError(f"{path}: a folder, but the output is a file; choose another name")
    protect(path, inputs)
    with output_lock(path):
        if path.exists() and not holds(path, kind):
            raise IrisError(f"{path}: holds something other than {kind}; remove it, or choose another output")
        with replacing(path) as file:
            yield file


def output_lock(path: Path, *, wait: bool = False) -> AbstractContextManager[None]:
    """Keep other runs from writing a file. With `wait`, queue up behind them."""
    return locked(_beside(path, "lock"), path, wait=wait)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. The caller holds the `output_lock`."""
    partial = _beside(path, "partial")  # a fixed name, so that a rerun clears a killed run's
    partial.unlink(missing_ok=True)
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether a path names a device, a pipe, or a file that the shell has opened, as /dev/stdout may."""
    return _descriptor(path) is not None or (path.exists() and not (path.is_file() or path.is_dir()))


@contextmanager
def opened_stream(path: Path | None, *, binary: bool = True) -> Iterator[BinaryIO]:
    """Standard output, or a path that `is_stream`, to write from where it stands."""
    descriptor = 1 if path is None else _descriptor(path)
    if descriptor == 1 and sys.stdout is None:
        raise IrisError("standard output is closed; name the output with -o")
    with open(path if path and descriptor is None else os.dup(descriptor or 0), "wb") as file:  # noqa: PTH123
        if binary and file.isatty():
            raise IrisError("the output is binary: name it with -o, or pipe it into the next tool")
        yield file


def protect(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is or holds one of the inputs, standard input included."""
    if not output.exists():
        return
    for path in filter(Path.exists, (*inputs, Path("/dev/stdin"))):
        if output.samefile(path):
            raise IrisError(f"{output}: this is an input of the run; choose another output")
        if path.resolve().is_relative_to(output.resolve()):
            raise IrisError(f"{output}: holds {path}, an input of the run; choose another output")


def _beside(path: Path, role: str) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}.{role}")


def _descriptor(path: Path) -> int | None:
    """The open file that a path leads to through /dev/fd. Opening that anew would empty it."""
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise IrisError(f"{path}: a link that leads back to itself")
