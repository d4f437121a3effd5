"""Measuring commands and functions."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between this process and the command.
LAUNCHER = """import resource, subprocess, sys
done = subprocess.run(["bash", "-o", "pipefail", "-ec", sys.argv[1]], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss); sys.exit(done.returncode)"""


class Cost(NamedTuple):
    cpu: float  # seconds, of all processes
    wall: float
    memory: float  # megabytes, of the largest process

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall, {self.memory:.0f} MB"


def command(line: str, folder: Path, *, cores: int | None = None, repeats: int = 1, **environment: str) -> Cost:
    """The best of some runs of a line of bash."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    costs = []
    for _ in range(repeats):
        start = time.monotonic()
        launch = ["taskset", "-c", allowed, "python", "-S", "-c", LAUNCHER, line]
        done = subprocess.run(launch, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{line}\n{done.stderr[-2000:]}")
        cpu, memory = map(float, done.stdout.split())
        costs.append(Cost(cpu, time.monotonic() - start, memory / 1024))
    return min(costs)


def function(call: Callable[[], object], seconds: float = 0.5) -> float:
    """The CPU seconds of one call, once warm."""
    call()
    start, count = time.process_time(), 0
    while (spent := time.process_time() - start) < seconds:
        call()
        count += 1
    return spent / count


def table(title: str, header: list[str], rows: list[list[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n## {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)
