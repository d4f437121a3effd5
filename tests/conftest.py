"""Running the real commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def shell(line, cwd, code=0):
    """Run a line of bash with pipefail; check its exit code, and that it showed no traceback."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-ec", line],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=240,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


@pytest.fixture
def sh(tmp_path, monkeypatch):
    """`shell` in an empty folder, which is also the test's working directory."""
    monkeypatch.chdir(tmp_path)
    return lambda line, code=0: shell(line, tmp_path, code)
