"""Inputs by name, where `-` is standard input."""

import hashlib
import io
import sys
from functools import cache
from pathlib import Path

from iristools.errors import IrisError

STDIN = Path("-")


def source_name(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def opened(path: Path) -> io.BufferedReader:
    """An input to read. A pipe is opened only once, so that one reader may `peek` for the next."""
    return path.open("rb") if path != STDIN and path.is_file() else _pipe(path)


@cache
def _pipe(path: Path) -> io.BufferedReader:
    if path != STDIN:
        return path.open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise IrisError("no input: name one, or pipe one in")
    return io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False), 1 << 18)


def digest(path: Path) -> str:
    """A short hash of a file, by which provenance names it wherever it lies."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
