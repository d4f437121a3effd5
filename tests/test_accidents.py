"""Nothing is lost, and nothing unfinished passes for finished."""

import json
import os
import pty
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from conftest import contents, table
from PIL import Image

from iristools.files.header import Header
from iristools.files.samples.sample import new_sample
from iristools.files.samples.stream import stream_writer


@contextmanager
def half_way(sh, *command):
    """A command that has been sent all but the end of its input, and has begun its output."""
    sh("iris-synth --eyes 12 --shape 80x80 | iris-normalize > input.tar")
    before = set(Path().rglob("*partial"))
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    try:
        process.stdin.write(Path("input.tar").read_bytes()[:-50_000])
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while set(Path().rglob("*partial")) == before:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield process
    finally:
        process.kill()
        process.communicate(timeout=60)  # ends only once the workers have gone too


def test_a_killed_run_is_not_taken_for_finished(sh):
    with half_way(sh, "iris-fuse", "-j2", "-o", "out"):
        assert "another run" in sh("iris-fuse input.tar -o out", 1).stderr
    assert not Path("out/manifest.csv").exists()
    assert "unfinished" in sh("iris-encode out -o codes.npz", 1).stderr
    sh("iris-fuse input.tar -o out; iris-fuse input.tar -o fresh")
    assert contents("out") == contents("fresh")


def test_a_killed_run_leaves_the_earlier_file(sh):
    sh("iris-synth --eyes 1 --captures 1 | iris-normalize | iris-encode -o codes.npz")
    earlier = Path("codes.npz").read_bytes()
    with half_way(sh, "iris-encode", "-o", "codes.npz"):
        assert "another run" in sh("iris-encode input.tar -o codes.npz", 1).stderr
    assert Path("codes.npz").read_bytes() == earlier
    sh("iris-encode input.tar --method loggabor -o codes.npz")
    assert sorted(map(str, Path().iterdir())) == ["codes.npz", "input.tar"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_cleans_up(sh, number, code):
    with half_way(sh, "iris-fuse", "-j2", "-o", "out") as process:
        os.killpg(process.pid, number)
        assert (process.wait(60), process.stderr.read()) == (code, b"")
    assert list(Path().iterdir()) == [Path("input.tar")]


@pytest.mark.parametrize("number", [2, 15])
@pytest.mark.parametrize(
    "moment",
    [
        "weakref.finalize(set(), signal.raise_signal, number)",  # Python drops what a finaliser raises
        "threading.Timer(0.2, signal.raise_signal, [number]).start()",  # this does not wake the main thread
    ],
)
def test_a_signal_at_an_awkward_moment_still_stops_the_run(sh, number, moment):
    Path("program.py").write_text(f"""
import os, signal, threading, weakref
from iristools.cli.entry import command
signal.signal(2, signal.default_int_handler)
@command("wait")
def main(number={number}):
    {moment}
    os.read(os.pipe()[0], 1)
main()""")
    assert sh("timeout -s KILL 30 python program.py", 128 + number).stderr == ""


def test_a_full_disk_publishes_nothing(here):
    before = contents(".")
    for line in (
        "iris-normalize eyes --shape 128x512 -o strips",
        "iris-encode strips -o codes.npz",
        "iris-match codes.npz -o scores.csv",
    ):
        assert "too large" in here(f"ulimit -f 4; {line}", 1).stderr
    assert contents(".") == before
    assert "No space left" in here("iris-match codes.npz > /dev/full", 1).stderr


def test_read_only_places(here):
    unprivileged = "setpriv --bounding-set -dac_override" if os.geteuid() == 0 else ""
    here("mkdir locked; chmod -R a-w locked eyes")
    for line in ("iris-normalize eyes -o locked/strips", "iris-encode strips -o locked/codes.npz"):
        assert "Permission denied" in here(f"{unprivileged} {line}", 1).stderr
    here(f"XDG_CACHE_HOME=$PWD/locked {unprivileged} iris-normalize eyes -o again")
    assert contents("again") == contents("strips")


def test_nothing_is_left_in_the_home_folder_but_our_cache(here):
    """onnxruntime's telemetry would store an identifier there."""
    here("mkdir home; env -i PATH=$PATH HOME=$PWD/home iris-prep raw/001/L -o found")
    assert all(name.startswith(".cache/iristools/") for name in contents("home"))


def test_a_closed_pipe_ends_quietly(here):
    assert here("iris-normalize eyes | head -c 10", 141).stderr == ""


def test_binary_data_never_goes_to_a_terminal(here):
    _, terminal = pty.openpty()
    done = subprocess.run(["iris-normalize", "eyes"], stdout=terminal, stderr=subprocess.PIPE, text=True, timeout=60)
    assert done.returncode == 1 and "-o" in done.stderr


@pytest.mark.parametrize("cut", ["0", "100000", "-2048"])
def test_a_cut_stream_is_an_error(here, cut):
    here(f"iris-normalize eyes > whole.tar; head -c {cut} whole.tar | iris-fuse | iris-encode -o out.npz", 1)
    assert not Path("out.npz").exists()


def test_unreadable_files_are_all_named(here):
    Image.open("raw/001/L/01.png").save("whole.jpg")
    Path("raw/half.jpg").write_bytes(Path("whole.jpg").read_bytes()[:5000])
    Path("raw/text.png").write_text("not an image")
    Path("raw/gone.png").symlink_to("nowhere")
    message = here("iris-prep raw | iris-normalize -o out", 1).stderr
    assert all(name in message for name in ("half.jpg", "text.png", "gone.png"))
    assert not Path("out").exists()
    here("iris-prep raw --skip-unreadable -o out")
    assert sum(row["status"] == "failed" for row in table("out")) == 3


def test_outputs_spare_inputs_and_the_users_files(here):
    Path("strips/notes.txt").write_text("mine")
    Path("strips/images/001/mine.png").write_text("mine")
    before = contents(".")
    for line in (
        "iris-downscale eyes --size 20 -o eyes",
        "iris-prep raw -o raw",
        "iris-normalize eyes -o raw",
        "iris-normalize eyes -o scores.csv",
        "iris-sr -o eyes < <(iris-downscale eyes --size 20)",
        "iris-match codes.npz -o codes.npz",
        "iris-match -o codes.npz < codes.npz",
        "iris-quality eyes -o eyes/manifest.csv",
        "iris-encode strips -o strips",
        "iris-view raw -o raw/001/L/01.png",
        "iris-view eyes -o eyes/images/001/L/01.png",
    ):
        here(line, 1)
    assert contents(".") == before
    here("iris-synth --eyes 1 --captures 1 | iris-normalize -o strips")
    assert sorted(contents("strips/images")) == ["001/L/01.png", "001/mine.png"]
    assert Path("strips/notes.txt").exists() and not Path("strips/masks/002").exists()


@pytest.mark.parametrize("name", ["../../escape", "a/../../../escape"])
def test_a_path_cannot_lead_outside(sh, name):
    sample = new_sample("a", np.zeros((9, 9), np.uint8)).packed(compress=False)
    with Path("in.tar").open("wb") as file, pytest.MonkeyPatch.context() as patch:
        patch.setattr("iristools.files.samples.folder.inside", str)
        with stream_writer(file, Header("images")) as add:
            add(sample.noting(path=name, image=f"images/{name}.png"))
    assert "outside" in sh("iris-downscale in.tar --factor 2 -o deep/out", 1).stderr
    assert not list(Path().rglob("*escape*"))


def test_damaged_and_future_files_are_refused(here):
    data = bytearray(Path("codes.npz").read_bytes())
    Path("cut.npz").write_bytes(data[:-100])
    data[data.index(b"template/code0") + 2000] ^= 1
    Path("flipped.npz").write_bytes(data)
    stored = dict(np.load("codes.npz"))
    np.savez("future.npz", **stored | {"header": json.dumps(json.loads(str(stored["header"])) | {"version": 99})})
    np.savez("pickled.npz", **stored | {"eye": stored["eye"].astype(object)})
    for name, message in (
        ("cut", "cut short"),
        ("flipped", "damaged"),
        ("future", "upgrade"),
        ("pickled", "damaged"),
    ):
        assert message in here(f"iris-match {name}.npz", 1).stderr
    Path("junk.onnx").write_bytes(data[:99])
    assert "junk.onnx" in here("iris-sr eyes --factor 2 --model junk.onnx -o x", 1).stderr


def test_sizes_past_the_limits_are_refused_in_little_memory(here):
    Image.new("1", (12000, 12000)).save("huge.png")
    np.savez_compressed("bomb.npz", header=np.broadcast_to(np.uint8(0), 600 << 20))
    for line in ("iris-prep huge.png -o x", "iris-sr raw --factor 1000 -j1 -o x", "iris-match bomb.npz"):
        assert "over" in here(f"ulimit -d 600000; {line}", 1).stderr
