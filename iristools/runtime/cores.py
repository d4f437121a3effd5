"""Sharing the cores among all the tools that one user runs, in a pipe or under `make -j`."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from iristools.caches import cache_folder

PATIENCE = 0.5  # seconds after which a worker goes on without a core: the holder may be suspended


def core_count() -> int:
    """The cores that CPU affinity and cgroup quotas leave to this process."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def core_slot() -> Iterator[None]:
    """Hold one of the lock files that stand for the cores, so that no more workers compute than fit."""
    with ExitStack() as held:
        with suppress(OSError, RuntimeError):  # with no cache to write in, the kernel shares the cores out
            _acquire(held)
        yield


def _acquire(held: ExitStack) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        for path in _slots():
            file = path.open("ab", buffering=0)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
            else:
                held.enter_context(file)
                return
        time.sleep(0.002)


@cache
def _slots() -> list[Path]:
    folder = cache_folder() / f"cores-{socket.gethostname()}"
    folder.mkdir(parents=True, exist_ok=True)
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return [folder / str(core) for core in cores]
