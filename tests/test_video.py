from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import table, write_video

from iristools.geometry import Circle
from iristools.segmentation.tracking import Tracker
from iristools.synth.render import synthesize


def frames(count=6):
    return [synthesize(0, capture, shape=(240, 320), radius=60).image for capture in range(count)]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.AVI", "clip.mkv"])
def test_a_video_is_one_sequence_and_half_of_it_is_an_error(sh, name):
    write_video(name, frames(20))
    sh(f"iris-prep {name} -o eyes")
    expected = [(f"{name}/eye0/{index:06d}", f"{name}/eye0", "ok") for index in range(20)]
    assert [(row["path"], row["sequence"], row["status"]) for row in table("eyes")] == expected
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])
    assert name in sh(f"iris-prep {name} -o half", 1).stderr
    assert "iris-prep comes first" in sh(f"iris-downscale {name} --factor 2 -o half", 1).stderr


def test_poor_frames_are_dropped_with_their_reasons(sh):
    good = frames()
    closed = synthesize(0, 0, shape=(240, 320), radius=60, closed=True).image
    Path("in/walk").mkdir(parents=True)
    for index, frame in enumerate([*good, good[0] // 5, cv2.GaussianBlur(good[0], (0, 0), 4), closed]):
        cv2.imwrite(f"in/walk/{index}.png", frame)
    sh("iris-prep in --sequences -o eyes; iris-normalize eyes | iris-fuse -o fused")
    assert [row["reason"] for row in table("eyes")] == [""] * 6 + ["dark", "blurred", "no open eye found"]
    assert [(row["path"], row["frames"]) for row in table("fused")] == [("walk", "6")]


def test_both_eyes_of_a_composed_face_are_tracked(sh):
    def face(step):
        canvas = np.full((2048, 2048), 150, np.uint8)
        for identity, left in enumerate((500, 1120)):
            eye = synthesize(identity, step, shape=(360, 480), radius=60, closed=(identity, step) == (0, 2))
            canvas[800:1160, left + 20 * step : left + 20 * step + 480] = eye.image
        return canvas

    write_video("face.mp4", [face(step) for step in range(4)])
    sh("iris-prep face.mp4 -o eyes")
    rows = table("eyes")
    assert [row["sequence"] for row in rows] == ["face.mp4/eye0"] * 4 + ["face.mp4/eye1"] * 4
    assert [row["status"] == "ok" for row in rows] == [True, True, False] + [True] * 5
    assert all((float(row["frame_x"]) > 1100) == row["sequence"].endswith("1") for row in rows if row["frame_x"])


def test_the_tracker_follows_a_moving_head():
    tracker = Tracker()
    seen = [[700, 100], [250], [1000], [1100, 500]]
    assert [tracker.assign([Circle(x, 0, 60) for x in frame]) for frame in seen] == [[1, 0], [0], [1], [1, 0]]


def test_a_playlist_in_disguise_is_not_followed(sh):
    write_video("other.mp4", frames(2))
    Path("clip.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "damaged video" in sh("iris-prep clip.mp4 -o eyes", 1).stderr


def test_an_eye_is_followed_between_searches_and_sought_again_after_a_jump(sh):
    def frame(step):
        canvas, left = np.full((240, 800), 150, np.uint8), 3 * step + 300 * (step >= 27)
        canvas[:, left : left + 320] = synthesize(0, step % 3, shape=(240, 320), radius=60).image
        return canvas

    write_video("clip.mp4", [frame(step) for step in range(30)])
    sh("iris-prep clip.mp4 -j 1 -o one; iris-prep clip.mp4 -j 2 -o two; diff -r one two")
    found = np.array([float(row["frame_x"]) for row in table("one")])
    truth = [
        synthesize(0, s % 3, shape=(240, 320), radius=60).geometry.iris.x + 3 * s + 300 * (s >= 27) for s in range(30)
    ]
    assert np.abs(found - truth).max() < 2
