from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from statistics import NormalDist

import cv2
import numpy as np
import pytest
from conftest import ROOT, table
from test_models import in_floats

import iristools as it
from iristools.encoding.learned import Encoder
from iristools.errors import UnusableError
from iristools.files.models import load_model
from iristools.gpu.networks import on_device
from iristools.resize import resize, to_uint8
from iristools.rubbersheet import normalize
from iristools.synth.render import synthesize
from iristools.training.calibration import fit_tail

ENCODER = Encoder(model=load_model(None, "code"))
EYE = synthesize(1, 0)


def bands(image, native_r=100):
    return int(ENCODER.encode(normalize(replace(EYE, image=image)), native_r)["bands"][0])


def test_a_capture_fills_only_the_bands_that_it_supports():
    assert [bands(EYE.image, radius) for radius in (7, 13, 26, 100)] == [1, 2, 3, 4]
    assert bands(resize(resize(EYE.image, (35, 40)), (280, 320))) <= 2
    assert bands(cv2.GaussianBlur(EYE.image, (0, 0), 4)) <= 2


def test_smeared_eyes_do_not_match_each_other(sh):
    sh("iris-synth --eyes 30 --captures 1 | iris-downscale --factor 1 --defocus 25 | iris-normalize -o strips")
    assert sum(row["match"] == "1" for row in table(sh("iris-encode strips | iris-match --fmr 1e-4"))) <= 1
    with pytest.raises(UnusableError, match="too small"):
        bands(EYE.image, 5)


def test_one_enrolment_serves_every_resolution(here):
    here("iris-encode strips -o gallery.npz")
    for factor in (3, 7):
        here(f"iris-downscale eyes --factor {factor} | iris-sr | iris-normalize | iris-encode -o probes.npz")
        rows = table(here("iris-match gallery.npz probes.npz --fmr 1e-4"))
        matched = np.array([row["match"] == "1" for row in rows])
        genuine = np.array([row["probe_eye"] == row["reference_eye"] for row in rows])
        assert matched[genuine].mean() > 0.85 and matched[~genuine].mean() < 0.03


def test_batches_on_torch_give_the_bits_of_the_cpu():
    strips = [normalize(synthesize(identity, 0)) for identity in range(6)]
    with ThreadPoolExecutor(6) as pool:
        batched = list(pool.map(Encoder(model=on_device(ENCODER.model, "cpu")).encode, strips))
    for strip, theirs in zip(strips, batched, strict=True):
        ours = Encoder(model=in_floats(ENCODER.model)).encode(strip)
        assert ours.pop("trust") == pytest.approx(theirs["trust"], abs=0.01)
        assert sum(np.bitwise_count(array ^ theirs[name]).sum() for name, array in ours.items()) <= 3


def test_calibration_finds_the_tail_despite_mislabelled_eyes():
    rng = np.random.default_rng(0)
    overlaps = rng.uniform(0.1, 0.9, 1_000_000)
    margins = rng.normal(0.02, 0.01, len(overlaps)) / overlaps**0.45
    margins[:500] = 0.4
    found = fit_tail(margins, overlaps, np.arange(len(margins)) // 10)
    assert found["exponent"] == pytest.approx(0.45)
    distances = 0.5 - found["gain"] * (margins * overlaps**0.45 - found["offset"])[500:]
    assert (distances <= 0.5 + 0.01 * NormalDist().inv_cdf(1e-4)).mean() == pytest.approx(1e-4, rel=0.3)


def test_noise_is_not_taken_for_detail():
    noise = np.random.default_rng(0).normal(size=EYE.image.shape)
    assert [bands(to_uint8(EYE.image + level * noise)) for level in (1, 30)] == [4, 2]


def drawn(identity):
    """A disc with no texture, of its own size and shade."""
    image = np.full((280, 320), 200, np.uint8)
    cv2.circle(cv2.circle(image, (160, 140), 95 + identity, 90 + 5 * identity, -1), (160, 140), 35 + identity, 15, -1)
    return to_uint8(cv2.GaussianBlur(image, (0, 0), 2) + np.random.default_rng(identity).normal(0, 1.5, image.shape))


def test_drawn_discs_fail_for_want_of_texture(sh):
    for identity in range(4):
        cv2.imwrite(f"{identity}.png", drawn(identity))
    assert "4 no iris texture" in sh("iris-encode ?.png", 1).stderr


def test_eyes_that_share_faint_banding_match_only_themselves():
    rows = np.arange(280)[:, None]
    eyes = [synthesize(identity, capture) for identity in range(12) for capture in (0, 1)]
    templates = [it.encode(replace(eye, image=to_uint8(eye.image + 4 * np.sin(rows / 2)))) for eye in eyes]
    matched = {(a, b) for a, b in combinations(range(24), 2) if it.compare(templates[a], templates[b]).matches(1e-4)}
    assert len(matched) >= 10 and all(a // 2 == b // 2 for a, b in matched)


def test_eyes_behind_one_mesh_do_not_match_though_no_mesh_was_trained_on():
    def false_matches(encoder):
        rows, columns = np.indices((280, 320))
        mesh = np.where(((rows + columns) % 20 < 2) | ((rows - columns) % 20 < 2), 0.6, 1)
        strips = [normalize(replace(e, image=to_uint8(e.image * mesh))) for e in map(synthesize, range(24), [0] * 24)]
        templates = [it.Template(encoder.identity, encoder.encode(strip)) for strip in strips]
        return sum(it.compare(*pair).matches(1e-4) for pair in combinations(templates, 2))

    assert false_matches(ENCODER) == 0 < false_matches(Encoder(model=ENCODER.model, wary=False))


def test_a_gallery_of_the_first_release_goes_on_matching(sh):
    sh(f"cp -r {ROOT}/tests/formats/1/. .")
    sh("iris-normalize eyes | iris-encode --like learned.npz -o alike.npz; iris-encode eyes -o new.npz")
    for probes in ("alike.npz", "eyes/images"):
        rows = table(sh(f"iris-match learned.npz {probes} --threshold 0.472"))
        assert len(rows) >= 4 and all(row["probe_eye"] == row["reference_eye"] for row in rows)
    now, then = ([float(row["distance"]) for row in table(sh(f"iris-match {n}.npz"))] for n in ("alike", "learned"))
    assert now == pytest.approx(then, abs=0.003)  # libraries round differently
    assert "--like learned.npz" in sh("iris-match learned.npz new.npz", 1).stderr
