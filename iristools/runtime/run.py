"""How a run is carried out, as against what it computes."""

import logging
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("iristools")


@dataclass(frozen=True)
class Run:
    output: Path | None = None  # None is standard output
    picture: str | None = None  # the format in which to write the one sample as an image file
    reads: tuple[Path, ...] = ()  # every file and folder that the run is given, which its outputs must spare
    jobs: int | None = None  # None is every core that the process may use
    cluster: str | None = None
    shard: tuple[int, int] | None = None
    device: str = "cpu"
    skip_unreadable: bool = False
    max_failed: float = 0.5
    inner: bool = False  # a step that hands its samples to another in the same process, and reports only failures


def progress(items: Iterable[T], total: int | None, unit: str) -> Iterable[T]:
    """The items, with a progress bar if a person is watching."""
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        return items
    from tqdm import tqdm

    return tqdm(items, Path(sys.argv[0]).name, total, unit=f" {unit}", leave=False, delay=1)
