"""One image in and one out, and the common questions in one command."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import table, write_video
from PIL import Image

import iristools as it
from iristools.files.images import decode_image
from iristools.files.output.kinds import holds
from iristools.files.output.pictures import encode_picture
from iristools.files.suffixes import IMAGE_SUFFIXES
from iristools.resize import resize
from iristools.synth.render import synthesize


def pixels(path):
    return np.asarray(Image.open(path))


def test_one_image_by_name_and_as_a_filter(here):
    here("mv raw/001/L/01.png a.png; iris-downscale a.png --factor 4 -o small.png; cp small.png before.png")
    assert (pixels("small.png") == resize(pixels("a.png"), (70, 80))).all()
    here("for again in 1 2; do iris-sr small.png --factor 4 -o big.tif; done; iris-sr small.png --factor 4 -o folder")
    here("iris-downscale --factor 4 --format bmp < a.png | iris-sr --factor 4 --format png > filtered")
    assert (pixels("big.tif") == pixels("filtered")).all() and (
        pixels("filtered") == pixels("folder/images/small.png")
    ).all()
    assert float(table(here("iris-quality big.tif --reference a.png"))[0]["psnr"]) > 28
    for line, message in (
        ("iris-sr small.png --factor 2 -o a.png", "something other"),
        ("iris-prep small.png | iris-sr -o small.png", "an input"),
        ("iris-normalize eyes -o x.png", "name a folder"),
        ("cat a.png small.png | iris-sr --factor 2 -o x.png", "several images"),
    ):
        assert message in here(line, 1).stderr
    assert Path("small.png").read_bytes() == Path("before.png").read_bytes() and not Path("x.png").exists()


@pytest.mark.parametrize("extension", sorted(IMAGE_SUFFIXES))
def test_every_format_is_written_and_known_again(tmp_path, extension):
    image, path = synthesize(0, 0).image, tmp_path / "file"
    path.write_bytes(encode_picture(image, extension, "a picture"))
    assert np.abs(decode_image(path.read_bytes()) - image.astype(int)).mean() <= 2 * extension.startswith(
        (".jpg", ".jpe")
    )
    assert holds(path, "a picture") and not holds(path, "a contact sheet")


def test_a_range_of_frames_and_cuts_that_are_matched(sh):
    write_video("a.mp4", [synthesize(0, take, shape=(120, 160)).image for take in range(12)])
    sh("iris-prep a.mp4 --frames 2:10:2 --cut 2 -o eyes; iris-encode eyes -o cuts.npz")
    assert [(row["frame"], row["sequence"][-1]) for row in table("eyes")] == [
        ("2", "0"),
        ("4", "0"),
        ("6", "1"),
        ("8", "1"),
    ]
    assert not table(sh("iris-match cuts.npz"))
    assert [row["match"] for row in table(sh("iris-match cuts.npz --same-capture --fmr 1e-4"))] == ["1"]
    assert "ends before" in sh("iris-prep a.mp4 --frames 20: -o none", 1).stderr


def test_both_eyes_of_a_still(sh):
    cv2.imwrite(
        "face.png", np.hstack([synthesize(identity, 0, shape=(240, 400), radius=40).image for identity in (0, 1)])
    )
    sh("iris-prep face.png --both-eyes -o eyes")
    assert [(row["path"], float(row["frame_x"]) > 400) for row in table("eyes")] == [
        ("face.png/eye0", False),
        ("face.png/eye1", True),
    ]


def test_one_command_gives_what_the_pipe_would(here):
    write_video("raw/001/L/clip.mp4", [synthesize(0, take, shape=(60, 80)).image for take in range(5, 11)])
    here("rm -r raw/003; iris-encode raw -o gallery.npz")
    here("iris-prep raw | iris-normalize | iris-fuse | iris-encode -o piped.npz")
    one, piped = np.load("gallery.npz"), np.load("piped.npz")
    assert list(one) == list(piped) and all((one[name] == piped[name]).all() for name in list(one)[1:])
    here("iris-prep raw/002 | iris-normalize | iris-encode -o stills.npz")
    assert here("iris-match raw/002").stdout == here("iris-match stills.npz").stdout
    here("iris-downscale raw/002 --factor 4 -o shrunk; iris-prep shrunk/images | iris-sr | iris-encode -o small.npz")
    assert here("iris-match shrunk/images").stdout == here("iris-match small.npz").stdout


def test_the_exit_status_is_the_decision(here):
    write_video("b.mp4", [synthesize(0, take, shape=(120, 160)).image for take in range(5, 9)])
    cv2.imwrite("blank.png", np.zeros((99, 99), np.uint8))
    for first, code in (("raw/001/L/01.png", 0), ("raw/002/L/01.png", 3), ("blank.png", 1)):
        done = here(f"iris-match {first} b.mp4 --fmr 1e-4 --exit-status", code)
    assert "blank.png" in done.stderr and "blank image" in done.stderr
    assert "--same-capture" in here("iris-match b.mp4 ./b.mp4 --fmr 1e-4 --exit-status", 1).stderr


def test_a_probe_is_encoded_as_the_gallery_was(here):
    here("iris-normalize eyes --shape 20x240 | iris-encode --method loggabor --wavelength 20 -o gallery.npz")
    here("iris-prep raw/002/R/01.png | iris-normalize --shape 20x240 | iris-encode --like gallery.npz -o p.npz")
    (row,) = table(here("iris-match gallery.npz - --top 1 < raw/002/R/01.png"))
    assert (row["reference_eye"], row["distance"]) == (
        "002/R",
        table(here("iris-match gallery.npz p.npz --top 1"))[0]["distance"],
    )


def test_recognition_takes_the_clearest_channel_and_conversion_takes_luma(sh):
    grey = np.minimum(synthesize(0, 0).image, 250)
    clipped, faint = np.minimum(3.0 * grey, 255).astype("u1"), grey // 8
    Path("raw").mkdir()
    for name, channels in {
        "brown": (grey, faint, faint),
        "pink": (clipped, grey, grey),
        "blue": (0 * grey, faint, grey),
    }.items():
        Image.fromarray(np.dstack(channels)).save(f"raw/{name}.png")
    sh("iris-prep raw -o eyes; iris-downscale raw --factor 1 -o plain")
    for name in ("brown", "pink", "blue"):
        luma = np.asarray(Image.open(f"raw/{name}.png").convert("L"))
        assert (it.read_image(f"plain/images/{name}.png") == luma).all()
        assert (it.read_image(f"raw/{name}.png", luma=True) == luma).all()
        for path in (f"eyes/images/{name}.png", f"raw/{name}.png"):
            assert (it.read_image(path) == (luma if name == "pink" else grey)).all()
