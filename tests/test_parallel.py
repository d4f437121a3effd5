import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from conftest import contents
from distributed import Client, LocalCluster

from iristools.errors import IrisError
from iristools.runtime.cores import core_count
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run


@pytest.mark.parametrize("threads", [False, True])
def test_results_keep_their_order_and_input_is_read_as_needed(threads):
    source = iter(range(-10_000, 0))
    results = parallel_map(abs, source, Run(jobs=3), threads=threads)
    assert [next(results) for _ in range(100)] == list(range(10_000, 9900, -1))
    assert next(source) < -9800


def test_a_killed_worker_is_an_error():
    with pytest.raises(IrisError, match="killed"):
        list(parallel_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(99), Run(jobs=2)))


def test_no_more_workers_compute_than_there_are_cores(tmp_path):
    program = """
import time
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run
import iristools.runtime.cores as cores
cores.PATIENCE = 60
def work(_):
    start = time.monotonic(); time.sleep(0.02); return start, time.monotonic()
spans = sorted(parallel_map(work, range(12), Run(jobs=4), chunk=1))
print(cores.core_count(), all(a[1] <= b[0] for a, b in zip(spans, spans[1:])))"""
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "python", "-c", program]
    done = subprocess.run(one_core, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, capture_output=True, text=True)
    assert done.stdout == "1 True\n" and core_count() >= 1


def test_a_cluster_gives_the_same_bytes_though_a_worker_dies(here):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        address, victim = cluster.scheduler_address, min(client.run(os.getpid).values())
        killed_at = []

        def kill():
            while not cluster.scheduler.n_tasks > 6:
                time.sleep(0.005)
            os.kill(victim, signal.SIGKILL)
            killed_at.append(Path("far/manifest.csv").exists())

        threading.Thread(target=kill, daemon=True).start()
        here(f"iris-synth --eyes 40 --shape 70x80 --cluster {address} -o far")
        assert killed_at == [False]
        here(f"iris-prep raw/001 --cluster {address} | iris-normalize | iris-encode --cluster {address} -o far.npz")
        here(f"iris-match --cluster {address} < far.npz > far.csv")
    here("iris-synth --eyes 40 --shape 70x80 -j1 -o near")
    here("iris-prep raw/001 -j1 | iris-normalize | iris-encode | cmp - far.npz")
    here("iris-match far.npz -j1 | cmp - far.csv")
    assert contents("far") == contents("near")


def test_a_worker_killed_half_way_through_its_answer_is_an_error(sh):
    Path("program.py").write_text("""
import os, struct
from multiprocessing.connection import Connection
from iristools.errors import IrisError
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run
def half(self, _):
    os.write(self.fileno(), struct.pack("!i", 1000) + bytes(500))
    os.kill(os.getpid(), 9)
def work(_):
    Connection._send_bytes = half
try:
    list(parallel_map(work, range(99), Run(jobs=2)))
except IrisError as error:
    print(error)""")
    assert "killed" in sh("timeout 30 python program.py").stdout


def test_an_error_in_a_worker_does_not_wait_for_the_others():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda n: time.sleep(600 / n), range(9), Run(jobs=2), chunk=1))
