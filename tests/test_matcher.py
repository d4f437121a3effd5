from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iristools.encoding import gabor2d, loggabor
from iristools.encoding.code import Band, pack_code, unpack_cells
from iristools.errors import IrisError, UnusableError
from iristools.geometry import Circle, Eye, Geometry, Strip
from iristools.gpu.matching import best_turns
from iristools.matching.codes import CodeComparator
from iristools.matching.comparison import Comparison, combine
from iristools.matching.keypoints import trimmed
from iristools.rubbersheet import normalize
from iristools.synth.render import synthesize


def stacked(templates):
    return {name: np.concatenate([template[name] for template in templates]) for name in templates[0]}


def random_codes(band, count, rng, visible=0.7):
    shape = (band.rows, band.columns)
    return [(rng.random((band.planes, *shape)) < 0.5, rng.random(shape) < visible) for _ in range(count)]


def all_pairs(bands, templates, **options):
    arrays, everyone = stacked(templates), np.arange(len(templates))
    return CodeComparator(bands, arrays, arrays, **options).compare(everyone, everyone)


def brute_force(band, probe, reference, reach, raw):
    distances = []
    for shift in range(-reach, reach + 1):
        both = np.roll(probe[1], shift, -1) & reference[1]
        if both.mean() >= 0.05:
            distance = (np.roll(probe[0], shift, -1) != reference[0])[:, both].mean()
            distances.append(distance if raw else 0.5 - (0.5 - distance) * both.mean() ** 0.5)
    return min(distances, default=np.nan)


@given(
    st.builds(Band, st.integers(1, 20), st.integers(8, 70), st.integers(1, 2)),
    st.integers(0, 3),
    st.booleans(),
    st.sampled_from([0.25, 0.8]),
    st.sampled_from([None, partial(best_turns, device="cpu")]),  # the second goes through torch, as a GPU does
)
def test_distances_equal_brute_force(band, reach, raw, visible, counter):
    codes = random_codes(band, 18, np.random.default_rng(reach), visible)
    options = {"max_rotation": reach * 360 / band.columns, "raw": raw, "counter": counter}
    ours = all_pairs([band], [pack_code([band], [code]) for code in codes], **options).distance
    np.testing.assert_allclose(
        ours[:3], [[brute_force(band, a, b, reach, raw) for b in codes] for a in codes[:3]], atol=1e-12
    )


def test_a_pair_meets_in_the_finest_band_that_both_have():
    bands, rng = [Band(2, 32, 1), Band(8, 64, 2)], np.random.default_rng(0)
    codes = list(zip(*(random_codes(band, 3, rng) for band in bands), strict=True))
    templates = [pack_code(bands, code[:filled]) for code, filled in zip([*codes, codes[0]], (2, 2, 1, 0), strict=True)]
    distance = all_pairs(bands, templates, max_rotation=0).distance
    for probe, reference, level in ((0, 1, 1), (0, 2, 0), (2, 1, 0)):
        expected = brute_force(bands[level], codes[probe][level], codes[reference][level], 0, False)
        assert distance[probe, reference] == pytest.approx(expected)
    assert np.isnan(distance[3]).all() and np.isnan(distance[:, 3]).all()


def test_packing_can_be_undone():
    band = Band(5, 21, 3)
    ((bits, mask),) = random_codes(band, 1, np.random.default_rng(0))
    template = pack_code([band], [(bits, mask)])
    assert (unpack_cells(template["code0"], band)[0] == bits & mask).all()


def test_arrays_that_belie_their_band_are_refused():
    band = Band(5, 21, 1)
    template = pack_code([band], random_codes(band, 1, np.random.default_rng(0)))
    for bands, arrays in (
        ([replace(band, rows=50)], template),
        ([band], template | {"mask0": ~template["mask0"]}),
    ):
        with pytest.raises(IrisError, match="layout"):
            CodeComparator(bands, arrays, arrays)


def test_the_rubber_sheet_runs_between_two_centres():
    geometry = Geometry(Circle(52, 47, 12), Circle(50, 50, 40))
    y, x = np.indices((100, 100), np.uint8)
    angle, depth = (np.arange(16) + 0.5) * np.pi / 8, np.arange(1, 5)[:, None] / 5
    for ramp, wave, inner, outer in ((x, np.cos, 52, 50), (y, np.sin, 47, 50)):
        strip = normalize(Eye(2 * ramp, x[::2, ::2] < 50, geometry), (4, 16))
        expected = (1 - depth) * (inner + 12 * wave(angle)) + depth * (outer + 40 * wave(angle))
        np.testing.assert_allclose(strip.image, 2 * expected, atol=0.6)
        assert not strip.mask[:, 0].any() and strip.mask[:, 8].all()


@pytest.mark.parametrize("encoder", [loggabor.Encoder(), gabor2d.Encoder()])
def test_a_code_holds_at_any_strip_size_and_tells_the_turn(encoder):
    eye = synthesize(0, 0)
    strip = normalize(eye)
    turned = Strip(np.roll(strip.image, 17, 1), np.roll(strip.mask, 17, 1))
    strips = [strip, normalize(eye, (128, 1024)), turned, normalize(synthesize(1, 0))]
    result = all_pairs([encoder.band], [encoder.encode(s) for s in strips], raw=True)
    assert result.distance[1:3, 0].max() < 0.08 and result.distance[3, 0] > 0.4
    assert result.rotation[2, 0] == pytest.approx(12, abs=0.8)
    flat = encoder.encode(Strip(np.full((64, 512), 99, np.uint8), np.ones((64, 512), bool)))
    assert np.isnan(all_pairs([encoder.band], [flat]).distance).all()
    with pytest.raises(UnusableError):
        encoder.encode(replace(strip, mask=~np.ones_like(strip.mask)))


def test_log_gabor_passes_the_wavelength_that_it_is_given():
    for columns in (240, 480):
        assert loggabor.Encoder(shape=(4, columns), wavelength=30).filter.argmax() == 12


@pytest.mark.parametrize(
    ("how", "expected"), [("min", [[0.1, 0.3], [np.nan, 0.5]]), ("mean", [[0.3, 0.45], [np.nan, 0.5]])]
)
def test_score_fusion_leaves_out_failures(how, expected):
    distance = np.array([[np.nan, 0.2, 0.3], [0.6, 0.1, 0.6], [np.nan, np.nan, 0.5]])
    fused = combine(Comparison(distance, distance, np.arange(9).reshape(3, 3)), np.array([0, 2]), np.array([0, 2]), how)
    np.testing.assert_allclose(fused.distance, expected)
    assert fused.bits[0].tolist() == [4, 2]


def test_trimming_keeps_the_parallel_matches():
    assert trimmed(np.array([[0, 0], [3, 2], [-4, 5], [60, 0], [0, 120]])) == 3
