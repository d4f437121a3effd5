from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import table
from sewar.full_ref import vifp
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.mixture import GaussianMixture

from iristools.files.models import load_model
from iristools.geometry import Circle, Eye, Geometry, Strip, fit_contour
from iristools.quality import iso, local, overall
from iristools.quality.reference import psnr, ssim, vif
from iristools.quality.wavelet import vif_wavelet
from iristools.resize import resize
from iristools.rubbersheet import normalize
from iristools.synth.render import synthesize

EYE = synthesize(0, 0, shape=(120, 140))


def softened(image, factor):
    return resize(resize(image, (image.shape[0] // factor, image.shape[1] // factor)), image.shape)


@pytest.mark.parametrize("factor", [2, 8])
def test_measures_equal_the_references(factor):
    image, truth = softened(EYE.image, factor), EYE.image
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    assert psnr(image, truth) == pytest.approx(peak_signal_noise_ratio(truth, image), abs=1e-5)
    assert ssim(image, truth) == pytest.approx(structural_similarity(truth, image, **wang), abs=1e-5)
    assert vif(image, truth) == pytest.approx(vifp(truth, image), abs=2e-4)


@pytest.mark.parametrize("measure", [vif, vif_wavelet])
@pytest.mark.parametrize("truth", [EYE.image, normalize(EYE, (20, 240)).image])
def test_vif_falls_from_one_as_detail_is_lost(measure, truth):
    values = [measure(softened(truth, factor), truth) for factor in (1, 2, 4)]
    assert values[0] == pytest.approx(1, abs=1e-3)
    assert values[0] > values[1] > values[2] > 0


def test_a_region_ignores_what_lies_outside():
    spoiled, region = EYE.image.copy(), np.zeros(EYE.image.shape, bool)
    spoiled[:, :10], region[:, 80:] = 0, True
    assert psnr(spoiled, EYE.image, region) == np.inf
    assert [ssim(spoiled, EYE.image, region), vif(spoiled, EYE.image, region)] == pytest.approx([1, 1], abs=1e-3)


def test_iso_measures_of_a_drawn_eye():
    geometry = Geometry(Circle(103, 104, 20), Circle(100, 100, 50))
    image = np.select([geometry.pupil.covers((200, 166)), geometry.iris.covers((200, 166))], [10, 100], 190)
    eye = Eye(image.astype(np.uint8), geometry.ring(image.shape), geometry)
    assert (iso.dilation(eye), iso.concentricity(eye)) == pytest.approx((40, 90))
    assert iso.sclera_contrast(eye) == pytest.approx(100 * 90 / 270)
    assert iso.pupil_contrast(eye) == pytest.approx(100 * 3 / 3.75)
    assert iso.margin(eye) == pytest.approx(100 * 15.5 / 30)
    assert iso.usable_area(replace(eye, mask=eye.mask & (np.arange(166) > 100))) == pytest.approx(50, abs=4)
    assert iso.grey_scale_use(replace(eye, image=np.arange(64, dtype=np.uint8).reshape(8, 8))) == pytest.approx(6)
    assert iso.sharpness(EYE) > 2 * iso.sharpness(replace(EYE, image=softened(EYE.image, 4)))


@pytest.mark.parametrize("degrees", [0, 20, 40])
def test_gaze_and_circularity_of_a_pupil_seen_aslant(degrees):
    angles, cosine = np.linspace(0, 2 * np.pi, 200, endpoint=False), np.cos(np.radians(degrees))
    points = (30 * cosine * np.cos(angles) + 30j * np.sin(angles)) * np.exp(0.5j) + (160 + 140j)
    eye = replace(EYE, geometry=replace(EYE.geometry, pupil=fit_contour(points.real, points.imag, count=2)))
    assert (iso.gaze(eye), iso.pupil_circularity(eye)) == pytest.approx((100 * cosine,) * 2, abs=3)


def test_the_mixture_equals_scikit_learns():
    points = np.random.default_rng(0).normal(size=(300, 4)) @ np.tri(4)
    fitted = GaussianMixture(3, random_state=0).fit(points)
    peaks = np.log(fitted.weights_) - np.linalg.slogdet(2 * np.pi * fitted.covariances_)[1] / 2
    arrays = {"means": fitted.means_, "whitening": fitted.precisions_cholesky_.mT, "peaks": peaks}
    np.testing.assert_allclose(local.log_likelihood(points.T, arrays), fitted.score_samples(points))


def test_local_quality_sees_a_glint_but_not_darkness():
    model, strip = load_model(None, "gmm"), normalize(synthesize(0, 0))
    strip = Strip(strip.image, np.ones_like(strip.mask))
    clean = local.local_quality(strip, model)
    glinting = local.local_quality(replace(strip, image=cv2.circle(strip.image.copy(), (30, 30), 6, 255, -1)), model)
    assert glinting[30, 30] < 0.01 * clean[30, 30]
    assert local.global_quality(replace(strip, image=strip.image // 2), model) == pytest.approx(clean.mean(), rel=0.1)


def test_the_command_on_plain_images(here):
    here("iris-downscale raw --factor 4 | iris-sr --method bicubic -o restored")
    rows = table(here("iris-quality restored/images --reference raw"))
    first = [cv2.imread(f"{folder}/001/L/01.png", 0) for folder in ("raw", "restored/images")]
    assert float(rows[0]["psnr"]) == pytest.approx(peak_signal_noise_ratio(*first), abs=1e-3)
    (mean,) = table(here("iris-quality restored --reference eyes/images --mean"))
    assert float(mean["ssim"]) == pytest.approx(np.mean([float(row["ssim"]) for row in rows]), abs=1e-5)
    assert table(here("iris-quality restored/images --reference eyes --iris-only")) != rows
    assert "run iris-sr first" in here("iris-downscale raw --size 50 | iris-quality --reference raw", 1).stderr


def test_it_filters_in_a_pipe(here):
    radii = {row["path"]: float(row["iris_radius"]) for row in table(here("iris-quality eyes"))}
    bound = sorted(radii.values())[4] + 1e-3
    here(f"iris-quality eyes --keep 'iris_radius>={bound}' | iris-normalize -o kept")
    assert {row["path"] for row in table("kept") if row["status"] == "ok"} == {p for p in radii if radii[p] >= bound}
    assert len(table("kept")) == 18


def test_maps_and_sheets(here):
    here("iris-quality strips --maps -o maps; iris-view eyes strips maps --quality --limit 2 -o sheet.png")
    gq = float(table(here("iris-quality strips --measures gq"))[0]["gq"])
    assert cv2.imread("maps/images/001/L/01.png", 0).mean() / 255 == pytest.approx(gq, abs=0.005)
    sheet = cv2.imread("sheet.png")
    assert sheet.shape[1] > 240 + 2 * 480
    assert np.ptp(sheet[:, :240], axis=2).max() > 150  # the circles, in colour


def test_overall_quality_falls_with_blur_noise_lids_and_size(here):
    def of(eye):
        return overall.quality(normalize(eye), load_model(None, "code"))

    clear = synthesize(0, 0)
    noisy = np.clip(clear.image + np.random.default_rng(0).normal(0, 30, clear.image.shape), 0, 255).astype("u1")
    half_shut = clear.mask & (np.arange(len(clear.mask))[:, None] > clear.geometry.iris.y + 20)
    for poor in ({"image": softened(clear.image, 4)}, {"image": noisy}, {"mask": half_shut}, {"native_r": 12}):
        assert 0 < of(replace(clear, **poor)) < 0.75 * of(clear)
    assert 60 < of(clear) <= 100 and of(replace(clear, image=0 * clear.image)) == 0
    of_eyes, of_strips = (table(here(f"iris-quality {name} --measures quality")) for name in ("eyes", "strips"))
    assert of_eyes == of_strips and all(float(row["quality"]) > 40 for row in of_eyes)
