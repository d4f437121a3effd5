"""Finding out why errors happen."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import table, write_video
from PIL import Image

import iristools as it
from iristools.matching.disagreement import disagreement
from iristools.synth.render import synthesize


@pytest.fixture
def study(sh):
    """Twenty eyes of three samples. Sample 0 failed, sample 3 shows eye 2, and the samples of low quality err."""
    rng = np.random.default_rng(0)
    quality = rng.uniform(0, 100, 60).round(1)
    quality[[0, 3]] = 0
    a, b = np.triu_indices(60, 1)
    shown = np.where(np.arange(60) == 3, 2, np.arange(60) // 3)
    distance = (
        rng.normal(0.48, 0.01, len(a))
        - (shown[a] == shown[b]) * np.minimum(np.minimum(quality[a], quality[b]) + 10 * (a == 3) * 9, 30) / 150
    )
    distance = np.where(a == 0, np.nan, np.where((a == 3) & (shown[b] == 2), 0.2, distance)).round(6)
    rows = [f"s{i},s{j},e{i // 3},e{j // 3},{'' if d != d else d}" for i, j, d in zip(a, b, distance, strict=True)]
    Path("scores.csv").write_text("\n".join(["probe,reference,probe_eye,reference_eye,distance", *rows, ""]))
    rows = [f"s{i},{value},{'AB'[i // 30]}" for i, value in enumerate(quality)]
    Path("samples.csv").write_text("\n".join(["path,quality,site", *rows, ""]))
    return a, b, distance, a // 3 == b // 3, quality


def report(sh, options=""):
    return json.loads(sh(f"iris-eer scores.csv --json {options}").stdout)


def test_the_worst_pairs_and_who_is_to_blame(sh, study):
    _, _, distance, genuine, _ = study
    done = sh("iris-eer scores.csv --worst 3")
    assert [float(row["distance"]) for row in table(done)[:3]] == (-np.sort(-distance[genuine]))[:3].tolist()
    assert [(row["kind"], row["probe"], row["reference_eye"]) for row in table(done)[3:]] == [
        ("impostor", "s3", "e2")
    ] * 3
    assert "samples in most errors: s3 (5)" in sh("iris-eer scores.csv --worst 3 --threshold 0.44").stderr
    assert report(sh, "--worst 1 --threshold 0.44")["worst"]["samples"] == {"s3": 5}


def test_rates_by_a_column(sh, study):
    a, b, distance, genuine, quality = study
    first, _ = report(sh, "--samples samples.csv --by site --threshold 0.44")["groups"]
    assert first["fnmr"] == pytest.approx((~(distance <= 0.44))[genuine & (a < 30)].mean())
    assert first["impostor"] == (~genuine & (a < 30)).sum()
    groups = report(sh, "--samples samples.csv --by quality --threshold 0.44")["groups"]
    low = quality <= np.sort(quality)[14]
    assert len(groups) == 4 and groups[0]["genuine"] == (genuine & (low[a] | low[b])).sum()
    assert "\nsite " in sh("iris-eer scores.csv --samples samples.csv --by site").stdout
    assert (
        "no row for s59"
        in sh("head -n -1 samples.csv > few.csv; iris-eer scores.csv --samples few.csv --by site", 1).stderr
    )


def test_errors_against_discards(sh, study):
    a, b, distance, genuine, quality = study
    edc = report(sh, "--samples samples.csv --reject quality --threshold 0.44 --edc edc.svg")["edc"]
    for discarded, least, fnmr in zip(edc["discarded"], edc["least"], edc["fnmr"], strict=True):
        kept = quality >= least
        assert (discarded, fnmr) == pytest.approx(
            (1 - kept.mean(), (~(distance <= 0.44))[genuine & kept[a] & kept[b]].mean())
        )
    assert edc["fnmr"][0] > 0.1 and edc["fnmr"][-1] == 0 and "discarded" in Path("edc.svg").read_text()


def test_failures_to_acquire_and_the_rates_without_them(sh, study):
    _, _, distance, genuine, _ = study
    whole = report(sh)
    sh("sed -i /^s0,/d scores.csv")
    assert (whole["fta"], whole["compared"]["eer"]) == (1 / 60, report(sh)["eer"]) and whole["eer"] > report(sh)["eer"]
    for threshold, fmr in zip(whole["det"]["threshold"], whole["det"]["fmr"], strict=True):
        assert fmr == pytest.approx((distance[~genuine] <= threshold).mean())


def test_codes_disagree_where_the_iris_was_changed():
    strip, other = (it.normalize(synthesize(identity, 0)) for identity in (0, 1))
    changed = np.where(np.arange(512) < 100, other.image, strip.image)
    probe, reference = it.encode(it.Strip(np.roll(changed, 16, 1), np.roll(strip.mask, 16, 1))), it.encode(strip)
    differing = disagreement(probe, reference, it.compare(probe, reference).rotation, 8)
    assert np.nanmean(differing[:, 4:20]) > 0.35 and np.nanmean(differing[:, 40:110]) < 0.05


def test_sheets_of_pairs_of_rejects_and_of_sets_whose_keys_differ(here):
    write_video("clip.mp4", [synthesize(0, 0, shape=(120, 160), closed=take == 2).image for take in range(3)])
    here("iris-eer scores.csv --worst 1 > w.csv; iris-view eyes --pairs w.csv --size 100 --columns 1 -o pairs.png")
    red, green = (np.asarray(Image.open("pairs.png"), int)[..., channel] for channel in (0, 1))
    genuine, impostor = (half.sum() for half in np.array_split((green > red + 80)[:, 230:], 2))
    assert genuine > 3 * impostor
    here("iris-prep clip.mp4 -o frames; iris-quality eyes --keep 'iris_radius>999' --max-failed 1 -o rejected")
    assert all(row["image"] for folder in ("frames", "rejected") for row in table(folder) if row["status"] == "failed")
    here("iris-fuse frames -o fused; iris-view frames fused rejected --plain --size 100 --columns 1 -o sets.png")
    assert np.asarray(Image.open("sets.png").convert("L"))[40:100, 6:].reshape(60, 3, -1).mean(axis=(0, 2)).min() > 80
