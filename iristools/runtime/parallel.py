"""The one parallel map: ordered, in bounded memory, on processes, threads or a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from iristools.errors import IrisError
from iristools.runtime.cores import core_count, core_slot
from iristools.runtime.run import Run

T = TypeVar("T")
R = TypeVar("R")
Submit = Callable[[list[Any]], Any]  # takes a chunk, gives a future of its results

GPU_THREADS = 32  # samples in flight, from which a network's batches are gathered


def parallel_map(
    work: Callable[[T], R], items: Iterable[T], run: Run, *, chunk: int = 8, threads: bool = False
) -> Iterator[R]:
    """`work` of each item, in order. Ask for `threads` when the work releases the interpreter's lock.

    For a cluster, `work` and the items must pickle.
    """
    on_gpu = run.device != "cpu"
    chunks = batched(items, 1 if on_gpu else chunk)
    first = list(islice(chunks, 2))
    chunks = chain(first, chunks)
    if run.cluster:
        pool = _cluster(work, run.cluster)
    elif len(first) < 2 or (jobs := run.jobs or (GPU_THREADS if on_gpu else core_count())) == 1:
        for part in chunks:
            yield from _apply(work, part)
        return
    else:
        pool = _threads(work, jobs, on_gpu) if threads or on_gpu else _processes(work, jobs)
    with pool as (submit, workers):
        pending: deque[Any] = deque()
        for part in chunks:
            pending.append(submit(part))
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def _each(work: Callable[[T], R], part: list[T]) -> list[R]:
    return [work(item) for item in part]


def _apply(work: Callable[[T], R], part: list[T]) -> list[R]:
    with core_slot():
        return _each(work, part)


@contextmanager
def _threads(work: Callable[..., Any], jobs: int, on_gpu: bool) -> Iterator[tuple[Submit, int]]:
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(jobs)
    try:
        yield lambda part: pool.submit(_each if on_gpu else _apply, work, part), jobs
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _processes(work: Callable[..., Any], jobs: int) -> Iterator[tuple[Submit, int]]:
    from concurrent.futures import ThreadPoolExecutor

    from iristools.runtime.workers import AHEAD, forked

    # The workers end first, which frees the threads that wait for them.
    with ThreadPoolExecutor(AHEAD * jobs) as pool, forked(partial(_apply, work), jobs) as call:
        yield lambda part: pool.submit(call, part), jobs


@contextmanager
def _cluster(work: Callable[..., Any], address: str) -> Iterator[tuple[Submit, int]]:
    import pickle

    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise IrisError(f"{address}: no Dask scheduler answers there") from None
    with client:
        # As a task, the work travels once, and the scheduler can make it again if its worker dies.
        shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)

        def submit(part: list[Any]) -> Any:
            return client.submit(_each_pickled, shared, pickle.dumps(part), pure=False)

        try:
            yield submit, 2 * max(sum(client.nthreads().values()), 1)
        except KilledWorker:
            raise IrisError(f"{address}: one task killed several workers; give them more memory") from None


def _each_pickled(work: Callable[..., Any], part: bytes) -> list[Any]:
    """Items travel as bytes, which Dask does not search for tasks of its own."""
    import pickle

    return _each(work, pickle.loads(part))
