"""Forked workers, each on a pipe of its own.

The standard library's pools share one pipe for all answers, and wait for ever if a worker dies while writing to it.
"""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from iristools.errors import IrisError

AHEAD = 2  # tasks that a worker is sent at once, so that the next is there when it finishes one


class Worker:
    """A process that starts with the imports and the models of its parent. Several threads may call it."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.pipe, theirs = Pipe()
        self.sending, self.receiving = threading.Lock(), threading.Lock()
        parent = os.getpid()
        with theirs:
            self.pid = os.fork()
            if not self.pid:
                try:
                    _serve(work, theirs, parent)
                finally:
                    os._exit(1)

    def __call__(self, task: Any) -> Any:
        try:
            with self.sending:
                self.pipe.send(task)
                self.receiving.acquire()  # before the next is sent, so that each thread gets its own answer
            try:
                result, error = self.pipe.recv()
            finally:
                self.receiving.release()
        except (EOFError, OSError):
            raise IrisError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from None
        if error:
            raise error
        return result


@contextmanager
def forked(work: Callable[[Any], Any], count: int) -> Iterator[Callable[[Any], Any]]:
    """Give a function that does `work` in one of `count` processes, for up to AHEAD threads apiece to call."""
    workers: list[Worker] = []
    free = SimpleQueue[Worker]()

    def call(task: Any) -> Any:
        worker = free.get()
        try:
            return worker(task)
        finally:
            free.put(worker)

    try:
        # Workers are born deaf to these, and stay so: it is their parent that stops them.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        try:
            workers.extend(Worker(work) for _ in range(count))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        for worker in workers * AHEAD:
            free.put(worker)
        yield call
    finally:
        for worker in workers:
            with suppress(OSError):  # a program that ignores SIGCHLD leaves its children no status to collect
                os.kill(worker.pid, signal.SIGKILL)
                os.waitpid(worker.pid, 0)


def _serve(work: Callable[[Any], Any], pipe: Connection, parent: int) -> None:
    def follow_parent() -> None:  # an orphan would hold the output and its lock for ever
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    while True:
        try:
            pipe.send((work(pipe.recv()), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((None, error))
