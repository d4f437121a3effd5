from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from conftest import table
from test_models import in_floats

from iristools.degradation import Degradation, degrade
from iristools.files.models import load_model
from iristools.gpu.networks import on_device
from iristools.model import Model
from iristools.quality.reference import psnr
from iristools.resize import resize, scaled_shape
from iristools.superres import net, pca, sae, srcnn, tiling
from iristools.superres.context import Context
from iristools.superres.faithful import faithful, noise_level
from iristools.superres.ladder import enlarge_in_stages
from iristools.synth.render import synthesize

TRUTH = synthesize(0, 0).image
NET = load_model(None, "net")


@pytest.mark.parametrize("factor", [1.5, 2, 3, 5.5, 8, 16])
@pytest.mark.parametrize("how", [Degradation(), Degradation("bilinear"), Degradation(noise=6, jpeg=60)], ids=str)
def test_the_net_beats_bicubic(factor, how):
    small = degrade(TRUTH, scaled_shape(TRUTH.shape, 1 / factor), how, np.random.default_rng(0))
    restored = net.enlarge(small, TRUTH.shape, NET, Context(None, str(how)))
    assert psnr(restored, TRUTH) > psnr(resize(small, TRUTH.shape), TRUTH) + 0.1


@pytest.mark.parametrize("factor", [2, 4])
def test_srcnn_beats_bicubic(factor):
    small = resize(TRUTH, scaled_shape(TRUTH.shape, 1 / factor))
    restored = srcnn.enlarge(small, TRUTH.shape, load_model(None, "srcnn"))
    assert psnr(restored, TRUTH) > psnr(resize(small, TRUTH.shape), TRUTH) + 0.3


@pytest.mark.parametrize(("method", "task"), [(net, "net"), (srcnn, "srcnn")])
def test_tiles_leave_no_seams_and_torch_agrees(method, task, monkeypatch):
    model, small = in_floats(load_model(None, task)), TRUTH[:101, :121]
    whole = method.enlarge(small, (202, 242), model).astype(int)
    assert np.abs(method.enlarge(small, (202, 242), on_device(model, "cpu")) - whole).max() <= 1
    monkeypatch.setattr(tiling, "TILE", 40)
    assert np.abs(method.enlarge(small, (202, 242), model) - whole).max() <= 1


@pytest.mark.parametrize(
    ("parts", "rungs"),
    [(["x2"], [29, 57, 115, 231]), (["x4"], [57, 231]), (["x8"], [115, 924]), (["x16"], [231])],
)
def test_the_ladder_is_the_papers(parts, rungs):
    sides = []
    assert enlarge_in_stages(TRUTH[:15, :15], (231, 231), parts, lambda x, _: sides.append(len(x)) or x).shape == (
        231,
        231,
    )
    assert sides == pytest.approx(rungs, abs=1)


def test_the_auto_encoders_patches_fall_back_into_place():
    class Centres(Model):
        def run(self, part, patches):
            return patches[:, 6:-6, 6:-6]

    small = TRUTH[:30, :37]
    assert (sae.enlarge(small, (60, 74), Centres("sae", {"x2": None}, {"x2": {}})) == resize(small, (60, 74))).all()


def test_back_projection_ends_where_the_iteration_does():
    small = resize(TRUTH[:40, :40].astype(np.float32), (10, 10))
    start = estimate = np.full((40, 40), 100, np.float32)
    for _ in range(1500):
        estimate = estimate - 0.02 * resize(resize(estimate, (10, 10)) - small, (40, 40))
    np.testing.assert_allclose(pca.back_project(start, small), estimate, atol=0.05)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("channels", "scale"), [(1, 2), (3, 1)])
def test_a_users_onnx_network(sh, channels, scale):
    network = torch.nn.Sequential(torch.nn.Upsample(scale_factor=scale), torch.nn.Hardtanh(0, 0.5))
    axes = {"x": {2: "rows", 3: "columns"}}
    torch.onnx.export(
        network,
        (torch.rand(1, channels, 8, 8),),
        "m.onnx",
        input_names=["x"],
        dynamic_axes=axes,
        dynamo=False,
    )
    cv2.imwrite("a.png", small := TRUTH[::8, ::8])
    sh("iris-sr a.png --factor 4 --model m.onnx -o out")
    expected = small.repeat(4, 0).repeat(4, 1) if scale == 2 else resize(small, (140, 160))
    assert (cv2.imread("out/images/a.png", 0) == np.minimum(expected, 128)).all()


def test_default_sizes(sh):
    sh("iris-synth --eyes 1 --captures 1 --shape 240x320 --radius 20 -o far; iris-sr far -o near")
    (row,) = table("near")
    assert (float(row["iris_r"]), float(row["native_r"])) == pytest.approx((106, 20), rel=0.01)
    assert max(cv2.imread(f"near/{row['image']}").shape) < 340
    sh("iris-sr near --size 50 -o same; iris-prep near -o again")
    assert Path("same", row["image"]).read_bytes() == Path("near", row["image"]).read_bytes()
    assert float(table("again")[0]["native_r"]) == pytest.approx(20, rel=0.05)


def test_degradations_are_seeded_and_recorded(here):
    here("for run in 1a 1b 2a; do iris-downscale raw/001 --factor 4 --noise 3 --seed ${run:0:1} -o $run; done")
    first, again, other = (Path(run, "images/L/01.png").read_bytes() for run in ("1a", "1b", "2a"))
    assert first == again != other
    assert table("1a")[0]["degradation"] == "bicubic noise=3"


@pytest.mark.parametrize("sigma", [1, 4, 12])
def test_the_noise_is_estimated(sigma):
    noisy = cv2.GaussianBlur(TRUTH.astype("f4"), (0, 0), 3) + np.random.default_rng(0).normal(0, sigma, TRUTH.shape)
    assert noise_level(noisy.astype("f4")) == pytest.approx(sigma, rel=0.1)


def test_what_the_input_contradicts_is_taken_back():
    small, truth = resize(TRUTH, (70, 80), kernel="area"), TRUTH.astype("f4")
    invented = cv2.circle(truth.copy(), (100, 150), 8, 255, -1)
    assert np.abs(faithful(truth, small) - truth).max() < 1
    before, after = (
        np.abs(resize(x, (70, 80), kernel="area") - small).max() for x in (invented, faithful(invented, small))
    )
    assert after < 0.15 * before


@pytest.mark.parametrize("factor", [4, 8])
def test_a_dark_soft_eye_without_glints_is_not_made_worse(factor):
    eye = synthesize(1, 0, shape=(400, 400), radius=170)
    truth = cv2.GaussianBlur(np.minimum(eye.image, 150), (0, 0), 3) // 2
    small = cv2.resize(truth, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    assert (
        psnr(net.enlarge(small, (400, 400), NET), truth, eye.mask)
        > psnr(resize(small, (400, 400)), truth, eye.mask) - 0.3
    )
