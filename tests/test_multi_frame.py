"""One sharp eye from many small frames, sequences of any length, and one eye to a sequence."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import table, write_video
from PIL import Image

import iristools as it
from iristools.degradation import Degradation
from iristools.drift import carried, drifting, moved
from iristools.files.models import load_model
from iristools.files.sets import open_samples
from iristools.fusion.motion import Grid, register
from iristools.fusion.superres import MultiFrame
from iristools.quality.reference import psnr
from iristools.resize import resize, resize_mask
from iristools.synth.render import synthesize

STILL = synthesize(2, 0)
SMALL = (70, 80)


def clip(frames, **how):
    """The frames as eyes whose circles are a third of a pixel off, and their true motions."""
    rng = np.random.default_rng(0)
    pictures, motions = drifting(STILL.image, SMALL, frames, Degradation("area", **how), rng)
    geometries = [carried(STILL.geometry.resized((280, 320), SMALL), m).moved(*rng.normal(0, 0.3, 2)) for m in motions]
    masks = [moved(STILL.mask.astype("f4"), motion) > 0.5 for motion in motions]
    return list(map(it.Eye, pictures, masks, geometries)), motions


def sharpness(image, motions):
    """The PSNR inside the iris, against the still in the pose that fits best."""
    return max(psnr(image, moved(STILL.image, m), moved(STILL.mask.astype("f4"), m) > 0.9) for m in motions)


def test_frames_are_registered_to_a_tenth_of_a_pixel():
    eyes, motions = clip(8, noise=3)
    grid, points = Grid(eyes[0], SMALL), np.stack([*np.indices(SMALL)[::-1], np.ones(SMALL)])
    for found, motion in zip(grid.places(register(eyes[0], eyes)), motions, strict=True):
        truth = np.tensordot(motion @ np.linalg.inv(np.vstack([motions[0], (0, 0, 1)])), points, 1)
        assert np.hypot(*(found - truth))[resize_mask(eyes[0].mask, SMALL)].mean() < 0.1


def test_the_iris_moves_apart_from_the_lids_and_the_pupil_breathes():
    """The captures of an artificial eye differ in gaze, roll and pupil, and yet their fusion matches better."""
    frames = [synthesize(2, capture, shape=(70, 80)) for capture in range(1, 9)]
    rng, reference = np.random.default_rng(0), it.encode(STILL)
    frames = [replace(e, image=np.clip(e.image + rng.normal(0, 8, SMALL), 0, 255).astype("u1")) for e in frames]
    singles = [it.compare(it.encode(it.enlarge(frame)), reference).distance for frame in frames]
    assert it.compare(it.encode(it.fuse(frames)), reference).distance < min(singles) - 0.01


@pytest.mark.parametrize(("how", "gain"), [({"noise": 3}, 1.5), ({"noise": 3, "codec": "h264", "quantizer": 18}, 0)])
def test_the_fused_eye_beats_one_frame(how, gain):
    eyes, motions = clip(16, **how)
    fused = it.fuse(eyes, factor=4)
    assert sharpness(fused.image, motions) > sharpness(it.enlarge(eyes[8], factor=4).image, motions) + gain
    assert fused.native_r < 27 and abs(fused.geometry.iris.r - STILL.geometry.iris.r) < 3


def test_changing_light_is_not_taken_for_motion():
    eyes = clip(8, noise=2)[0]
    slopes = np.random.default_rng(0).normal(0, 0.3, (8, 2))
    lights = [np.exp(gain - 0.4 + slope * np.linspace(-1, 1, SMALL[1])) for gain, slope in slopes]
    lit = [replace(e, image=(e.image * light).clip(0, 255).astype("u1")) for e, light in zip(eyes, lights, strict=True)]
    steady, changing = (Grid(frames[0], SMALL).places(register(frames[0], frames)) for frames in (eyes, lit))
    assert np.abs(steady - changing)[..., resize_mask(eyes[0].mask, SMALL)].mean() < 0.05


def test_of_many_clear_frames_the_blurred_are_not_fused():
    sharp = [it.normalize(synthesize(2, take)) for take in range(1, 11)]
    blurred = [replace(strip, image=cv2.blur(strip.image, (15, 7))) for strip in sharp]
    mixed = [frame for frames in zip(blurred, sharp, blurred, strict=True) for frame in frames]
    assert (it.fuse(mixed).image == it.fuse(sharp).image).all()


def test_a_blink_is_left_out():
    eyes, motions = clip(12, noise=3)
    clean = sharpness(it.fuse(eyes, factor=4).image, motions)
    for eye in eyes[3:5]:
        eye.image[:35] = 190
    assert sharpness(it.fuse(eyes, factor=4).image, motions) > clean - 0.7


def test_more_frames_only_help_an_eye():
    eyes, motions = clip(160, noise=12)
    fifty, one_more, many = (sharpness(it.fuse(eyes[:count], factor=4).image, motions) for count in (50, 51, 160))
    assert one_more > fifty - 0.2 and many > fifty + 0.2


def test_more_frames_only_help_a_strip():
    rng, strip = np.random.default_rng(0), it.normalize(STILL, (32, 256))
    frames = [
        replace(strip, image=np.clip(strip.image + rng.normal(0, 25, (32, 256)), 0, 253).astype("u1"))
        for _ in range(300)
    ]
    reference = it.encode(strip, method="gabor2d")
    fifty, one_more, many = (
        it.compare(it.encode(it.fuse(frames[:n]), like=reference), reference).distance for n in (50, 51, 300)
    )
    assert one_more < 1.05 * fifty and many < 0.96 * fifty


def test_a_codecs_errors_in_a_small_iris_are_not_sharpened():
    def strays(**how):
        """How far the fused strip is from the plain mean, in grey levels."""
        frames = drifting(STILL.image, (40, 46), 12, Degradation(noise=3, **how), np.random.default_rng(0))[0]
        strips = [it.normalize(it.segment(frame)) for frame in frames]
        robust, mean = it.fuse(strips), it.fuse(strips, method="mean", enlarge=False)
        return np.abs(robust.image - mean.image.astype(int))[robust.mask].mean()

    assert strays(codec="h264", quantizer=24) < 1 < 2 < strays()


def test_a_video_becomes_one_enlarged_eye(sh):
    write_video("clip.mp4", [eye.image for eye in clip(8, noise=2)[0]])
    sh("iris-prep clip.mp4 | tee frames.tar | iris-fuse -o eye.png; iris-fuse frames.tar --factor 3 -o eye")
    (row,), frames = table("eye"), [sample.eye() for sample in open_samples([Path("frames.tar")], "eyes").samples]
    assert (row["frames"], float(row["iris_r"]) / float(row["native_r"])) == ("8", pytest.approx(3, rel=0.05))
    assert (np.asarray(Image.open("eye.png")) == it.fuse(frames).image).all()
    assert int(row["frame"]) == MultiFrame(model=load_model(None, "burst")).merge(frames).reference


def test_clips_through_a_codec_go_back_to_their_size(here):
    line = "iris-downscale eyes/first.csv --frames 4 --factor 4 --kernel area"
    here(f"head -n 2 eyes/manifest.csv > eyes/first.csv; {line} -o clean; {line} --codec h264 --quantizer 35 -o coded")
    clean, coded = (cv2.imread(f"{name}/{table(name)[2]['image']}", 0).astype(int) for name in ("clean", "coded"))
    assert 1 < np.abs(clean - coded).mean() < 10 and table("coded")[0]["degradation"] == "area codec=h264 quantizer=35"
    assert np.asarray(Image.open(here("iris-fuse coded -o eye.png") and "eye.png")).shape == (280, 320)
    assert (
        np.abs(
            resize(STILL.image, (40, 46), kernel="area")
            - cv2.resize(STILL.image, (46, 40), interpolation=cv2.INTER_AREA).astype(int)
        ).max()
        <= 1
    )


def shots(identity, count, first=0, **options):
    return [synthesize(identity, first + take, shape=(120, 160), **options).image for take in range(count)]


def aside(image, degrees):
    squeeze = np.cos(np.radians(degrees))
    return cv2.warpAffine(
        image, np.array([[squeeze, 0, 100 * (1 - squeeze)], [0, 1, 0]]), (160, 120), borderMode=cv2.BORDER_REPLICATE
    )


def test_another_eye_is_another_sequence_and_a_blink_or_a_glance_is_not(sh):
    blink, glance = shots(0, 2, closed=True), [aside(image, 48) for image in shots(0, 4, 20)]
    write_video("a.mp4", [*shots(0, 4), *shots(1, 4), *blink, *shots(2, 4), *shots(0, 4, 9)])
    write_video(
        "b.mp4", [*shots(0, 4), *blink, *shots(0, 3, 9), *glance, *shots(0, 3, 30), *shots(1, 1), *shots(0, 2, 40)]
    )
    sh("iris-prep a.mp4 b.mp4 -o eyes")
    sequences = {}
    for row in table("eyes"):
        sequences.setdefault(row["sequence"], []).extend([int(row["frame"])] * (row["status"] == "ok"))
    assert list(sequences) == ["a.mp4/eye0-1", "a.mp4/eye0-2", "a.mp4/eye0-3", "b.mp4/eye0"]
    assert list(sequences.values())[:3] == [[0, 1, 2, 3, 14, 15, 16, 17], [4, 5, 6, 7], [10, 11, 12, 13]]
    assert {0, 3, 6, 8, 13, 15, 17, 18} <= set(sequences["b.mp4/eye0"]) - {16} and 16 not in sequences["b.mp4/eye0"]
