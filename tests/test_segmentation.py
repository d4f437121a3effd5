from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from conftest import table

from iristools.encoding import loggabor
from iristools.errors import UnusableError
from iristools.files.models import load_model
from iristools.geometry import Circle, fit_contour
from iristools.matching.codes import CodeComparator
from iristools.rubbersheet import normalize
from iristools.segmentation.refine import refine_pupil
from iristools.segmentation.segment import automatic_mask, segment
from iristools.synth.render import synthesize

MODEL = load_model(None, "segmenter")


def error(found, truth):
    return np.hypot(found.x - truth.x, found.y - truth.y) + abs(found.r - truth.r)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize(
    ("shape", "radius"),
    [
        ((36, 48), 12),
        ((280, 320), 100),
        ((480, 640), 32),
        ((480, 640), 110),
        ((480, 640), 250),
        ((900, 1200), 30),
    ],
)
def test_irises_of_any_size_are_found(shape, radius):
    for identity in range(3):
        truth = synthesize(identity, 0, shape=shape, radius=radius)
        found = segment(truth.image, MODEL).eye
        assert error(found.geometry.pupil, truth.geometry.pupil) < 0.03 * radius + 0.3
        assert error(found.geometry.iris, truth.geometry.iris) < 0.06 * radius + 0.3
        assert overlap(found.mask, truth.mask) > (0.85 if radius > 20 else 0.75)


def test_given_circles_get_the_automatic_mask():
    truth = max(
        (synthesize(i, 0) for i in range(6)),
        key=lambda eye: (eye.geometry.ring((280, 320)) & ~eye.mask).sum(),
    )
    mask = automatic_mask(truth.image, truth.geometry, MODEL)
    assert overlap(mask, truth.mask) > 0.88 > overlap(truth.geometry.ring(mask.shape), truth.mask)


def test_the_pupil_is_refined_to_a_fraction_of_a_pixel():
    truth = synthesize(3, 0)
    rough = replace(truth.geometry, pupil=truth.geometry.pupil.moved(1.5, -1))
    assert error(refine_pupil(truth.image, rough, truth.mask), truth.geometry.pupil) < 0.6


def test_an_eye_seen_aslant_unwraps_as_from_the_front():
    eye = synthesize(3, 0)
    centre, axis = np.array([eye.geometry.iris.x, eye.geometry.iris.y]), np.array([0.8, 0.6])
    squeeze = np.eye(2) - 0.18 * np.outer(axis, axis)  # 35° off the axis
    image = cv2.warpAffine(eye.image, np.c_[squeeze, centre - squeeze @ centre], eye.image.shape[::-1])
    front, aslant = (normalize(segment(picture, MODEL).eye) for picture in (eye.image, image))
    codes = [loggabor.Encoder().encode(strip) for strip in (front, aslant)]
    comparator = CodeComparator([loggabor.Encoder().band], *codes, raw=True)
    assert comparator.compare(np.array([0]), np.array([0])).distance < 0.2


def test_contours_are_fitted():
    oval = Circle(10, 20, 30, (0.05, -0.03))
    fitted = fit_contour(*oval.points(np.arange(64) * np.pi / 32), count=1)
    assert error(fitted, oval) < 0.1 and fitted.shape == pytest.approx(oval.shape, abs=0.005)


@pytest.mark.parametrize(
    "image",
    [
        *(synthesize(identity, 0, closed=True).image for identity in range(4)),
        *(getattr(skimage.data, name)() for name in ("coins", "moon", "text", "page", "brick", "checkerboard")),
        np.random.default_rng(0).integers(256, size=(240, 320), dtype=np.uint8),
        np.full((240, 320), 128, np.uint8),
        np.array([[0, 255]], np.uint8),
    ],
)
def test_no_eye_is_found_where_there_is_none(image):
    with pytest.raises(UnusableError):
        segment(image, MODEL)


def test_a_blank_frame_is_a_failed_sample_and_no_template(here):
    cv2.imwrite("raw/001/L/blank.png", np.zeros((99, 99), np.uint8))
    done = here("iris-prep raw -o found; iris-normalize found | iris-encode -o new.npz")
    assert "1 failed (1 blank image)" in done.stderr
    stored = np.load("new.npz")
    assert stored["path"][stored["template/bands"] == 0].tolist() == ["001/L/blank.png"]
    assert all(0.4 < float(row["confidence"]) <= 1 for row in table("found") if row["status"] == "ok")
    assert "--max-failed" in here("iris-prep raw/001/L/blank.png -o alone", 1).stderr
    assert not Path("alone").exists()
