import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from iristools.geometry import Circle, Eye
from iristools.synth.render import synthesize

ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = np.atleast_2d(x.astype(np.float32), y.astype(np.float32))
    return cv2.remap(image.astype(np.float32), x, y, cv2.INTER_LINEAR)


def edge_error(eye: Eye, circle: Circle, angles: np.ndarray) -> float:
    """How far from `circle` the image brightens fastest, in pixels."""
    offsets = np.arange(-8, 8.1, 0.5)
    rings = [replace(circle, r=circle.r + offset).points(angles) for offset in offsets]
    profile = np.array([np.median(sample(eye.image, *ring)) for ring in rings])
    return abs(offsets[2:-2][np.argmax(profile[4:] - profile[:-4])])


def iris_detail(eye: Eye) -> np.ndarray:
    """The unwrapped iris without its shading, and zero where it is hidden."""
    depth = np.linspace(0.1, 0.8, 16)[:, None]
    edges = zip(eye.geometry.pupil.points(ANGLES), eye.geometry.iris.points(ANGLES), strict=True)
    x, y = ((1 - depth) * inner + depth * outer for inner, outer in edges)
    strip, visible = sample(eye.image, x, y), sample(eye.mask, x, y) == 1
    return (strip - np.roll(strip, 4, axis=1)) * (visible & np.roll(visible, 4, axis=1))


def test_every_argument_fixes_the_pixels():
    image = synthesize(1, 2, seed=3).image
    for other in (synthesize(0, 2, seed=3), synthesize(1, 0, seed=3), synthesize(1, 2)):
        assert not np.array_equal(other.image, image)
    assert np.array_equal(synthesize(1, 2, seed=3).image, image)


@pytest.mark.parametrize("identity", range(4))
def test_true_circles_lie_on_the_edges(identity):
    eye = synthesize(identity, 0)
    for quarter in ANGLES.reshape(4, -1):
        assert edge_error(eye, eye.geometry.pupil, quarter) <= 1
    for side in (0, np.pi):
        assert edge_error(eye, eye.geometry.iris, side + np.linspace(-0.3, 0.3, 60)) <= 2.5


def test_mask_leaves_out_glints():
    glints_on_iris = 0
    for capture in range(20):
        eye = synthesize(0, capture, varied=True)
        if np.median(eye.image[eye.mask]) < 150:  # a brighter iris may saturate by itself
            glints = eye.image == 255
            glints_on_iris += (glints & eye.geometry.ring(glints.shape)).sum()
            assert not (glints & eye.mask).any()
    assert glints_on_iris > 100


def test_only_the_same_identity_correlates():
    details = {(i, c): iris_detail(synthesize(i, c)) for i in range(4) for c in range(2)}
    for (first, a), (second, b) in itertools.combinations(details.items(), 2):
        best = max(np.corrcoef(a.ravel(), np.roll(b, n, axis=1).ravel())[0, 1] for n in range(-9, 10))
        assert (best > 0.25) == (first[0] == second[0])


@pytest.mark.parametrize(("shape", "radius"), [((480, 640), 12), ((61, 40), 250), ((120, 160), 40)])
def test_any_radius_fits_any_frame(shape, radius):
    eye = synthesize(0, 0, shape=shape, radius=radius, varied=True)
    assert eye.image.shape == eye.mask.shape == shape
    assert (eye.image.dtype, eye.mask.dtype, eye.geometry.iris.r) == (np.uint8, bool, radius)


def test_a_closed_eye_shows_no_iris():
    eye = synthesize(0, 0, closed=True)
    assert not eye.mask.any()
    assert np.median(eye.image[eye.geometry.pupil.covers(eye.image.shape)]) > 100


@pytest.mark.parametrize("options", [{"seed": -1}, {"radius": 0}, {"radius": np.nan}, {"shape": (0, 320)}])
def test_impossible_arguments_are_refused(options):
    with pytest.raises(ValueError, match="must"):
        synthesize(0, 0, **options)
