"""What training does in torch against what the commands do in NumPy."""

import cv2
import numpy as np
import pytest
import torch
from test_models import in_floats

from iristools.alignment import align
from iristools.degradation import blur
from iristools.encoding import gabor2d
from iristools.encoding.code import Band, pack_code, unpack_cells
from iristools.encoding.learned import GRID
from iristools.files.models import load_model
from iristools.fusion.consensus import COARSE, smoothed
from iristools.fusion.robust import FINEST
from iristools.geometry import Circle, Geometry
from iristools.matching.codes import CodeComparator
from iristools.resize import resize
from iristools.rubbersheet import normalize, resample
from iristools.superres import net as inference
from iristools.superres.context import Context
from iristools.synth.render import synthesize
from iristools.training import camera, comparing, fuser, net
from iristools.training.examples import Example, TrainingSet
from iristools.training.networks.exchange import restore
from iristools.training.strips import unwrapped

EYE = align(synthesize(0, 0, varied=True))


def batch(array):
    return torch.tensor(np.asarray(array, np.float32))[None, None]


def test_the_rubber_sheet():
    circles = TrainingSet([Example(EYE.image, EYE.mask, EYE.geometry)], "cpu").circles
    image, mask = unwrapped(circles, batch(EYE.image), batch(EYE.mask), batch([[0]]))[0].numpy()
    expected, visible = resample(normalize(EYE), GRID)
    assert np.abs(image - expected).max() < 1.5 and (mask != visible).mean() < 0.02


def test_the_gabor_code():
    strip, encoder = normalize(EYE), gabor2d.Encoder()
    ours = fuser.gabor_code(*map(batch, resample(strip, COARSE)))[0].numpy()
    template = encoder.encode(strip)
    bits, valid = (unpack_cells(template[name][0], encoder.band) for name in ("code0", "mask0"))
    assert ((ours > 0) == bits)[(ours != 0) & valid].all() and ((ours[0] != 0) == valid).mean() > 0.97


def test_the_matcher(monkeypatch):
    monkeypatch.setattr(comparing, "FEW_BITS", 0)
    rng, band = np.random.default_rng(0), Band(4, 64, 1)
    bits, valid = rng.random((5, 1, 4, 64)) < 0.5, rng.random((5, 4, 64)) < 0.7
    templates = [pack_code([band], [code]) for code in zip(bits, valid, strict=True)]
    arrays = {name: np.concatenate([template[name] for template in templates]) for name in templates[0]}
    distance = CodeComparator([band], arrays, arrays).compare(np.arange(5), np.arange(5)).distance
    ours = comparing.agreements(torch.tensor((2.0 * bits - 1) * valid[:, None])).amax(0)
    np.testing.assert_allclose(0.5 - ours / 2, distance, atol=1e-6)


@pytest.mark.parametrize(("defocus", "motion"), [(2, 0), (0, 7), (1.5, 5)])
def test_blur(defocus, motion):
    image = EYE.image.astype(np.float32)
    ours = camera.blurred(batch(image), *torch.tensor([0.0, defocus, motion]), angle=0.6)[0, 0].numpy()
    assert np.abs(ours - blur(image, defocus, motion, 0.6)).mean() < 0.15 * np.abs(ours - image).mean()


def test_the_fusers_smoothing():
    texture, gain, added = np.random.default_rng(0).normal(size=(3, *COARSE)).astype(np.float32)
    expected = texture + smoothed(((gain - 1) * texture + added)[None], FINEST)[0]
    np.testing.assert_allclose(fuser.restored(*map(batch, (texture, gain, added)))[0, 0], expected, atol=1e-5)


@pytest.mark.parametrize(("scale", "side"), [(2, 57), (2, 58), (8, 15)])
def test_super_resolution(scale, side, monkeypatch):
    monkeypatch.setattr(inference, "FLOOR", 0)
    model, small = in_floats(load_model(None, "net")), resize(EYE.image, (side, side))
    context = Context(Geometry(Circle(7, 8, 3), Circle(7, 8, 6)), "bicubic")
    yes, pupil = torch.ones(1, 1, 1, 1, dtype=bool), torch.tensor([7.0, 8]).view(1, 2, 1, 1)
    with torch.no_grad():
        ours = net.restored(
            restore(model, f"x{scale}"), scale, batch(small / 255), 115, (yes, ~yes, yes), pupil, yes * 6.0
        )
    np.testing.assert_allclose(255 * ours[0, 0], inference.estimate(small, (115, 115), model, context), atol=0.05)


def test_jpeg(monkeypatch):
    image = synthesize(0, 0).image
    monkeypatch.setattr(camera, "uniform", lambda like, low, high: torch.full((1, 1, 1, 1), float(low)))
    ours = 255 * camera.compressed(batch(image / 255), 1, 40)[0, 0].numpy()
    theirs = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)
    assert np.abs(ours - theirs).mean() < 0.2 * np.abs(ours - image).mean()
