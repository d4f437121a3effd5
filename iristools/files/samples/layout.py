"""The parts of a sample folder, and the swap by which new ones take the place of old ones all together."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from iristools.files.output.locks import locked

MANIFEST = "manifest.csv"
HEADER = "iristools.json"
PICTURES = ("images", "masks")
LEDGER = ".iristools-files"  # the files that a rerun may delete, since users edit the manifest
LOCK = ".iristools-lock"
STAGING = ".iristools-partial"  # where a run builds its output; a killed run leaves it behind
READY = ".iristools-ready"  # the same once it is whole, and so no longer to be lost


def swap_in(folder: Path) -> None:
    """Publish what is staged. Signals wait for the few renames, and after SIGKILL, `settle` does the rest.

    Exchanging the folder itself would be one step, but fails on a mount point, on NFS, and for a shell inside it.
    """
    with _signals_deferred():
        (folder / STAGING).rename(folder / READY)
        finish_swap(folder)


def settle(folder: Path) -> None:
    """Wait for a swap that is under way, or finish one that was killed."""
    if (folder / READY).exists():
        with locked(folder / LOCK, folder, wait=True):
            finish_swap(folder)


def finish_swap(folder: Path) -> None:
    """Safe to repeat from any point. The manifest goes first and comes last, so a mixture never has one."""
    ready = folder / READY
    if not ready.exists():
        return
    if (ready / MANIFEST).exists():
        (folder / MANIFEST).unlink(missing_ok=True)
    for name in (*PICTURES, HEADER, LEDGER, MANIFEST):
        if (ready / name).exists():
            if (folder / name).exists():
                (folder / name).rename(ready / f"old-{name}")
            (ready / name).rename(folder / name)
    for name in PICTURES:
        with suppress(OSError):  # only an empty one goes
            (folder / name).rmdir()
    ready.rename(folder / STAGING)
    shutil.rmtree(folder / STAGING)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    caught: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()  # where alone Python handles them
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if in_main_thread else ()
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
