"""Running the real commands."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from iristools.cli.entry import THREAD_VARIABLES

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of a thousand commands compiles the package anew
os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # as in the commands, and the tests run side by side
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


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """Six artificial eyes, three captures each, at every stage. Tests only read it."""
    folder = tmp_path_factory.mktemp("stock")
    shell(
        """iris-synth --eyes 6 --captures 3 -o eyes; cp -r eyes/images raw; iris-normalize eyes -o strips
        iris-encode strips --method loggabor -o codes.npz; iris-match codes.npz -o scores.csv""",
        folder,
    )
    return folder


@pytest.fixture
def here(stock, sh, tmp_path):
    """`sh`, in a copy of the stock."""
    shutil.copytree(stock, tmp_path, dirs_exist_ok=True)
    return sh


def table(source):
    """The rows of a CSV file, a sample folder's manifest, or a command's output."""
    if isinstance(source, str | Path):
        text = (Path(source, "manifest.csv") if Path(source).is_dir() else Path(source)).read_text("utf-8")
    else:
        text = source.stdout
    return list(csv.DictReader(io.StringIO(text)))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_video(path, frames):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=25, options={"qmin": "2", "qmax": "3"})
        stream.height, stream.width = frames[0].shape
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def blocks(page, language, heading=""):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return "\n".join(
        re.findall(
            rf"```{language}\n(.*?)```",
            text.split(f"## {heading}")[1].split("\n## ")[0] if heading else text,
            re.S,
        )
    )
