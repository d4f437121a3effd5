import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from iristools.degradation import Degradation, blur, degrade
from iristools.geometry import Circle
from iristools.resize import resize, resize_matrix

FILTERS = {"bicubic": Image.Resampling.BICUBIC, "bilinear": Image.Resampling.BILINEAR}


@pytest.mark.parametrize("kernel", FILTERS)
@pytest.mark.parametrize(("before", "after"), [((231, 231), (57, 57)), ((29, 40), (231, 300)), ((90, 70), (33, 99))])
def test_it_equals_pillow_away_from_the_border(kernel, before, after):
    image = np.random.default_rng(0).uniform(0, 255, before).astype(np.float32)
    theirs = np.asarray(Image.fromarray(image).resize(after[::-1], FILTERS[kernel]))
    inner = tuple(slice(edge := int(3 * max(a / b, 1)), -edge) for a, b in zip(after, before, strict=True))
    np.testing.assert_allclose(resize(image, after, kernel=kernel)[inner], theirs[inner], atol=2e-3)


def test_borders_are_mirrored():
    image = np.random.default_rng(0).uniform(0, 255, (20, 20)).astype(np.float32)
    mirrored = Image.fromarray(np.pad(image, 20, "symmetric")).resize((15, 15), FILTERS["bicubic"])
    np.testing.assert_allclose(resize(image, (5, 5)), np.asarray(mirrored)[5:10, 5:10], atol=2e-3)


@given(st.integers(1, 150), st.integers(1, 150))
def test_a_flat_image_stays_flat_at_any_size(before, after):
    assert (resize(np.full((before, 7), 201, np.uint8), (after, 3)) == 201).all()
    np.testing.assert_allclose(resize_matrix(before, after).sum(axis=1), 1, atol=1e-5)


def test_circles_follow_their_image():
    circle = Circle(70.3, 40.8, 25)
    small = resize(circle.covers((100, 160)).astype(np.float32), (25, 40))
    moved = circle.resized((100, 160), (25, 40))
    centre = [np.average(axis, weights=small) for axis in np.indices(small.shape)]
    assert (moved.y, moved.x, moved.r) == pytest.approx((*centre, (small.sum() / np.pi) ** 0.5), abs=0.03)


def test_degradations_have_the_stated_strength():
    rng = np.random.default_rng(0)
    assert degrade(np.full((400, 400), 128, np.uint8), (100, 100), Degradation(noise=5), rng).std() == pytest.approx(
        5, abs=0.2
    )
    point = np.pad(np.ones((1, 1), np.float32), 30)
    across = np.arange(-30, 31) ** 2
    assert blur(point, 10, 0, 0).sum(axis=0) @ across == pytest.approx(10**2 / 4, rel=0.05)
    assert blur(point, 0, 21, 0).sum(axis=0) @ across == pytest.approx(21**2 / 12, rel=0.05)
