"""One writer at a time for each output, on file systems with `flock` and without."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from iristools.errors import IrisError

RETRY_SECONDS = 0.05


@contextmanager
def locked(lock: Path, output: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold the file `lock` while writing `output`. A holder that was killed holds nothing.

    The filelock package would leave its files beside the outputs, and import asyncio at every start.
    """
    while (descriptor := _acquired(lock)) is None:
        if not wait:
            raise IrisError(f"{output}: another run is writing it; wait, or if there is none, remove {lock}")
        time.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
        os.close(descriptor)


def _acquired(lock: Path) -> int | None:
    descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        held = True
    except BlockingIOError:
        held = False
    except OSError:  # as on Lustre, and on NFS without its lock daemon
        held = _first_to_sign(descriptor)
    if held and os.fstat(descriptor).st_nlink:  # or else its last holder has just removed it
        return descriptor
    os.close(descriptor)
    return None


def _first_to_sign(descriptor: int) -> bool:
    """Each claimant appends its host and process, and the first that may still be running holds the lock."""

    def signatures() -> list[tuple[str, ...]]:
        return [tuple(line.split()) for line in os.pread(descriptor, 1 << 20, 0).decode().splitlines()]

    host, process = ours = socket.gethostname(), str(os.getpid())
    if ours not in signatures():
        os.write(descriptor, f"{host} {process}\n".encode())
    return ours == next(s for s in signatures() if s[0] != host or Path("/proc", s[1]).exists())
