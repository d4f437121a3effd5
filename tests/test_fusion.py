import json

import numpy as np
import pytest
from conftest import table

from iristools.files.models import load_model
from iristools.fusion.paper import GREY, LocalQuality, Mean
from iristools.fusion.registration import refine, warp
from iristools.fusion.robust import Robust
from iristools.geometry import Strip
from iristools.gpu.networks import on_device
from iristools.quality.local import brightness, local_quality
from iristools.rubbersheet import normalize
from iristools.synth.render import synthesize
from iristools.walkthrough import walk_through

ROBUST = Robust(model=load_model(None, "fuser"))
STILL = synthesize(2, 0)
FRAMES = [normalize(eye) for eye in walk_through(STILL, 8, np.random.default_rng(0))]


def flat(level, visible=slice(None)):
    mask = np.zeros((8, 32), bool)
    mask[:, visible] = True
    return Strip(np.full((8, 32), level, np.uint8), mask)


def test_the_mean_heeds_masks():
    strips = [flat(100, slice(0, 16)), flat(200, slice(8, 24))]
    fused = Mean(enlarge=False).fuse(strips)
    assert fused.image[0, [0, 8, 16]].tolist() == [100, 150, 200]
    assert fused.mask[0].tolist() == [True] * 24 + [False] * 8
    assert (Mean().fuse(strips).mask == fused.mask.repeat(2, 0).repeat(2, 1)).all()


def test_local_quality_fusion_is_equation_3():
    model = load_model(None, "gmm")
    weights = np.array([local_quality(strip, model) for strip in FRAMES])
    images = np.array([strip.image * (GREY / brightness(strip)) for strip in FRAMES])
    clear = weights.sum(axis=0) > 1e-3
    expected = (images * weights).sum(axis=0)[clear] / weights.sum(axis=0)[clear]
    np.testing.assert_allclose(LocalQuality(model=model, enlarge=False).fuse(FRAMES).image[clear], expected, atol=0.51)


def test_phase_correlation_undoes_a_turn():
    strip = normalize(STILL)
    turned = Strip(np.roll(strip.image, 9, 1), np.roll(strip.mask, 9, 1))
    assert (Mean(enlarge=False, register=True).fuse([strip, turned]).image == strip.image).all()


def test_registration_is_finer_than_a_pixel():
    texture = np.random.default_rng(0).normal(size=(8, 64)).astype(np.float32).repeat(4, 0).repeat(4, 1)
    texture = sum(np.roll(texture, (a, b), (0, 1)) for a in range(3) for b in range(3))
    truth = np.zeros(11)
    truth[[0, 3, 8]] = 0.017, 0.01, -0.02
    moved, weight = warp(texture, truth), np.ones_like(texture)
    found = refine(moved, texture, weight, refine(moved, texture, weight, np.zeros(11)))
    np.testing.assert_allclose(found, truth, atol=0.003)  # a tenth of a pixel


def test_robust_gives_one_frame_back_and_rejects_a_glint():
    alone = ROBUST.fuse(FRAMES[:1])
    assert (alone.image == FRAMES[0].image).all() and (alone.mask == FRAMES[0].mask).all()
    strip = normalize(STILL)
    spoiled = Strip(strip.image.copy(), strip.mask)
    spoiled.image[20:36, 20:40] = 240
    with_glint, without = (ROBUST.fuse([strip, strip, last]).image.astype(int) for last in (spoiled, strip))
    assert np.abs(with_glint - without)[20:36, 20:40].mean() < 3


def test_robust_shows_nothing_that_no_frame_shows():
    hidden = np.zeros(FRAMES[0].mask.shape, bool)
    hidden[:, :80] = True
    mask = ROBUST.fuse([Strip(strip.image, strip.mask & ~hidden) for strip in FRAMES]).mask
    assert not mask[:, 15:65].any() and mask[:, 230:290].mean() > 0.5
    assert not ROBUST.fuse([Strip(strip.image, hidden & False) for strip in FRAMES]).mask.any()


def test_robust_on_torch_gives_the_strip_of_the_cpu():
    ours, theirs = (method.fuse(FRAMES) for method in (ROBUST, Robust(model=on_device(ROBUST.model, "cpu"))))
    assert np.abs(ours.image.astype(int) - theirs.image).max() <= 1 and (ours.mask != theirs.mask).sum() <= 3


def test_fusion_lowers_the_eer(sh):
    sh("iris-synth --eyes 10 --captures 2 --frames 6 --severity 1.5 | iris-normalize -o strips")

    def d_prime(strips):
        return json.loads(sh(f"{strips} --method gabor2d | iris-match | iris-eer --json").stdout)["d_prime"]

    fused = [d_prime(f"iris-fuse strips --method {method} | iris-encode") for method in ("mean", "lq", "robust")]
    assert d_prime("iris-encode strips") < fused[1] and fused[0] < fused[1] < fused[2]


@pytest.mark.parametrize("method", ["gq", "robust"])
def test_a_long_sequence_and_a_failed_one(sh, method):
    sh("iris-synth --eyes 2 --captures 1 --frames 53 | iris-normalize --shape 16x128 -o strips")
    sh("sed -i -E '/^001.R|000007,/s/,ok,/,failed,/' strips/manifest.csv")
    sh(f"iris-fuse strips --method {method} -o fused")
    rows = [(row["path"], row["status"], row["frames"], row["eye"]) for row in table("fused")]
    assert rows == [("001/L/01.png", "ok", "52", "001/L"), ("001/R/01.png", "failed", "", "001/R")]
    assert table("fused")[0]["capture"] == table("strips")[0]["capture"]
