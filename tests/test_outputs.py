"""An output replaces only an earlier output of the same job, and does so in one step."""

import fcntl
import os
import shutil
import signal
from errno import ENOLCK
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import contents, table

from iristools.errors import IrisError
from iristools.files.header import Header
from iristools.files.output.kinds import holds
from iristools.files.output.publishing import published
from iristools.files.samples.folder_writer import folder_writer
from iristools.files.samples.sample import new_sample
from iristools.files.sets import open_samples


def test_a_folder_that_holds_an_input_is_refused(here):
    here("iris-downscale raw/001 --factor 2 -o conv; ln -s conv/images link")
    before = contents("conv")
    for line in (
        "iris-downscale conv/images --factor 8 -o conv",
        "iris-downscale link/L/01.png --factor 8 -o conv",
        "iris-sr conv/images --factor 2 --method bicubic | iris-downscale --factor 8 -o conv",
    ):
        assert "an input of the run" in here(line, 1).stderr
    assert contents("conv") == before
    assert "an input of the run" in here("iris-prep raw -o found; iris-prep raw --masks found/masks -o found", 1).stderr


def test_a_file_is_replaced_only_by_its_own_kind(here):
    here("python -c \"import cv2; cv2.imwrite('a.jpg', cv2.imread('raw/001/L/01.png'))\"; echo mine > notes.txt")
    before = contents(".")
    for line in (
        "iris-match codes.npz | iris-eer -o codes.npz",
        "iris-normalize eyes | iris-view -o a.jpg",
        "iris-eer scores.csv --det raw/001/L/01.png",
        "iris-quality strips -o eyes/manifest.csv",
        "iris-match codes.npz -o eyes/manifest.csv",
        "cat codes.npz | iris-match -o codes.npz",
        "iris-encode strips -o notes.txt",
    ):
        assert "holds something other than" in here(line, 1).stderr
    assert contents(".") == before


def test_every_kind_of_file_can_be_made_again(here):
    here(
        """touch empty.npz; for again in 1 2; do iris-encode strips --method loggabor -o empty.npz; done
        iris-quality strips --measures usable_area -o q.csv
        for form in npz bob pyeer; do iris-match codes.npz --format $form -o $form; done
        iris-eer scores.csv -o one.txt --det d.png --histogram h.svg --cmc c.pdf; iris-eer scores.csv npz -o two.txt
        iris-eer npz --json -o one.json; iris-view eyes --limit 1 -o s.png; iris-view eyes --limit 1 -o s.jpg"""
    )
    for kind, names in {
        "a table of quality": "q.csv",
        "scores": "scores.csv npz bob pyeer-genuine.txt pyeer-impostor.txt",
        "a report": "one.txt two.txt one.json",
        "a plot": "d.png h.svg c.pdf",
        "a contact sheet": "s.png s.jpg",
    }.items():
        assert all(holds(Path(name), kind) and not holds(Path(name), "templates") for name in names.split()), kind
    assert Path("empty.npz").read_bytes() == Path("codes.npz").read_bytes()


def test_other_samples_results_are_kept_but_a_changed_input_replaces(here):
    tool = "iris-downscale --factor 2"
    here(f"mv raw/001/L a; mv raw/002/L b; {tool} a -o out")
    before = contents("out")
    for line in (f"{tool} raw/003/L/01.png", f"{tool} b", f"{tool} raw | {tool}"):
        assert "choose another output" in here(f"{line} -o out", 1).stderr
    assert contents("out") == before
    here(f"cp b/01.png a/01.png; rm a/02.png; {tool} a -o out")
    assert [row["path"] for row in table("out")] == ["01.png", "03.png"]
    here(f"rm a/*; cp b/02.png a/new.png; {tool} a -o out")
    assert list(contents("out/images")) == ["new.png"]
    here(f"{tool} a | {tool} -o piped; cp b/03.png a/new.png; {tool} a | {tool} -o piped")
    assert "other samples" in here(f"{tool} b | {tool} -o piped", 1).stderr


def write_folder(folder, level, names):
    with folder_writer(Path(folder), Header("images").after("test", {}), []) as add:
        for name in names:
            add(new_sample(name, np.full((4, 4), level, np.uint8), capture=f"{level}").packed(compress=False))


def stopped_rerun(number, step):
    """Whether the signal came before the rerun had ended. It is sent at one of the steps that move a file."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    try:
        steps = count()

        def stopping(function):
            return lambda *a, **k: (next(steps) == step and signal.raise_signal(number), function(*a, **k))[1]

        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.rename, os.replace, os.unlink = map(stopping, (os.rename, os.replace, os.unlink))
        write_folder("out", 2, ["b/2", "c/3"])
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_rerun_that_is_stopped_at_any_step_leaves_the_old_folder_or_the_new(sh, number):
    def visible():
        return {name: data for name, data in contents("out").items() if not name.startswith(".")}

    def start():
        shutil.rmtree("out", ignore_errors=True)
        write_folder("out", 1, ["a/1", "b/2"])
        Path("out/images/a/mine.txt").write_text("mine")
        return visible()

    old = start()
    write_folder("out", 2, ["b/2", "c/3"])
    new = visible()
    assert sorted(new) == ["images/a/mine.txt", "images/b/2.png", "images/c/3.png", "iristools.json", "manifest.csv"]
    for step in count():
        start()
        if not stopped_rerun(number, step):
            break
        if number == signal.SIGKILL:  # the next reader finishes the swap
            open_samples([Path("out")], "images")
        assert visible() in (old, new)
    assert step > 8


def test_outputs_need_no_flock(sh, monkeypatch):
    def unsupported(*_):
        raise OSError(ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    write_folder("out", 1, ["a"])
    Path(".file.lock").write_text(f"{os.uname().nodename} 99999999\n")  # as a killed run leaves it
    with published(Path("file"), "scores") as file:
        file.write(b"1 0.5\n")
    assert sorted(map(str, Path().iterdir())) == ["file", "out"] and len(table("out")) == 1
    Path(".file.lock").write_text(f"{os.uname().nodename} {os.getppid()}\n")
    with pytest.raises(IrisError, match="another run"), published(Path("file"), "scores"):
        pass


def test_an_open_descriptor_is_written_where_it_stands(here):
    here("echo first > log; iris-eer scores.csv -o /dev/stdout >> log; iris-eer scores.csv -o /dev/fd/3 3>> log")
    assert Path("log").read_text().startswith("first\n") and Path("log").read_text().count("EER") == 2
    here("iris-normalize eyes -o /dev/stdout | iris-encode --method loggabor -o /dev/stdout >> new.npz")
    assert Path("new.npz").read_bytes() == Path("codes.npz").read_bytes()


def test_files_put_together_are_refused(here):
    for line in (
        "cat codes.npz codes.npz | iris-match",
        "iris-match codes.npz --format npz | cat - scores.csv | iris-eer",
    ):
        assert "several files in one" in here(line, 1).stderr


def test_closed_standard_streams(here):
    assert "no input" in here("iris-normalize -o x <&-", 1).stderr
    assert "output is closed" in here("iris-quality strips >&-", 1).stderr
    here("iris-normalize eyes -o again <&- >&- 2>&-")
    assert contents("again") == contents("strips")


def test_a_fifo_among_the_images_is_unreadable(here):
    here("mkfifo raw/001/p.jpg raw/001/q.mp4")
    assert here("timeout 60 iris-prep raw/001 -o x", 1).stderr.count("not a regular file") == 2
    assert "not a regular file" in here("timeout 60 iris-prep raw/001/p.jpg -o x", 1).stderr
