"""Outputs that appear whole or not at all."""

import fcntl
import mimetypes
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from iristools.errors import IrisError


@contextmanager
def published(path: Path | None, *, inputs: Iterable[Path] = (), binary: bool = True) -> Iterator[BinaryIO]:
    """A file to write, which takes its name only if the block ends well. No path means standard output."""
    if path is None:
        if binary and sys.stdout.isatty():
            raise IrisError("the output is binary: name it with -o, or pipe it into the next tool")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # /dev/null or a pipe; a folder fails here
        with path.open("wb") as file:
            yield file
    else:
        with _replacing(path, inputs) as file:
            yield file


def lock(descriptor: int, path: Path) -> None:
    """Claim an output until the descriptor closes, which even SIGKILL brings about."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise IrisError(f"{path}: another run is writing it; wait, or choose another output") from None


def protect(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, standard input included."""
    if output.exists():
        sources = [path for path in (*inputs, Path("/dev/stdin")) if path.exists()]
        # Any picture in a folder of pictures was read.
        is_picture = (mimetypes.guess_type(output)[0] or "").startswith(("image/", "video/"))
        folders = [path for path in sources if is_picture and not (path / "manifest.csv").exists()]
        within = any(output.resolve().is_relative_to(folder.resolve()) for folder in folders)
        if within or any(output.samefile(path) for path in sources):
            raise IrisError(f"{output}: this is an input of the run; choose another output")


@contextmanager
def _replacing(path: Path, inputs: Iterable[Path]) -> Iterator[BinaryIO]:
    protect(path, inputs)
    if not path.parent.is_dir():
        raise IrisError(f"{path}: its folder does not exist; create it first")
    target = path.resolve()
    partial = target.with_name(f".{target.name}.partial")  # a fixed name, so a rerun clears a killed run's
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as file:
        lock(file.fileno(), path)
        try:
            file.truncate()
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
        except BaseException:
            partial.unlink()
            raise
        partial.replace(target)
