"""Template files and sample sets that are joined and cut, and decisions about people."""

import json
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from conftest import ROOT, contents, table

import iristools as it
from iristools.evaluation.evaluate import evaluate
from iristools.evaluation.pairs import Pairs
from iristools.files import templates
from iristools.matching.codes import threshold_at


def test_removing_a_person_leaves_no_bit_behind(here):
    here("iris-prep raw --subjects 001,002 | iris-normalize | iris-encode --method loggabor -o g.npz")
    before = np.load("g.npz")
    gone, kept = (before["template/code0"][before["subject"] == subject] for subject in ("001", "002"))
    captures = before["capture"][before["subject"] == "001"]
    here("iris-select g.npz --where 'subject!=001' --in-place")
    data = Path("g.npz").read_bytes()
    assert (np.load("g.npz")["template/code0"] == kept).all()
    assert not any(part in data for part in (gone[0, 0, 20:22].tobytes(), captures[0].encode("utf-32-le")))
    assert "001".encode("utf-32-le") + b"/" not in data and "001," not in str(np.load("g.npz")["header"])
    for rule, message in (("subject==nobody", "no sample would be left"), ("subjekt!=x", "no column subjekt")):
        assert message in here(f"iris-select g.npz --where '{rule}' --in-place", 1).stderr
    assert Path("g.npz").read_bytes() == data


def test_a_name_may_come_again_and_a_sample_only_once(here):
    here("iris-synth --eyes 1 --captures 2 --seed 7 -o later; iris-encode later --like codes.npz -o later.npz")
    here("iris-select codes.npz later.npz | iris-select - later.npz codes.npz -o all.npz")
    here("iris-select eyes later later -o all")
    for listed in (table(here("iris-select all.npz --list")), table("all")):
        assert len(listed) == 20 and [row["path"] for row in listed[-2:]] == ["001/L/01~2.png", "001/L/02~2.png"]
    assert len(table(here("iris-match all.npz"))) == 20 * 19 // 2
    assert Path("all", table("all")[-1]["image"]).read_bytes() == Path("later/images/001/L/02.png").read_bytes()
    here("iris-encode strips --method gabor2d -o other.npz")
    assert "encoded differently" in here("iris-select codes.npz other.npz -o x.npz", 1).stderr


def test_a_sample_folder_is_cut_in_place(here):
    radii = sorted(float(row["iris_r"]) for row in table("eyes") if row["eye"] != "002/L")
    here(f"echo mine > eyes/notes.txt; iris-select eyes --where 'eye!=002/L' --where 'iris_r>{radii[4]}' --in-place")
    assert sorted(float(row["iris_r"]) for row in table("eyes")) == radii[5:]
    assert len(contents("eyes/images")) == len(contents("eyes/masks")) == 10 and Path("eyes/notes.txt").exists()


def test_two_writers_lose_nothing(here):
    gallery = it.Gallery.open("codes.npz")
    for subject in ("001", "002", "003"):
        gallery.select(f"subject=={subject}").save(f"{subject}.npz")
    with it.Gallery.editing("001.npz") as held:
        here("for n in 2 3; do (iris-select 001.npz 00$n.npz --in-place; touch done$n) &> /dev/null & done; sleep 1")
        held.add(gallery[0], "new.png")
    here("timeout 60 sh -c 'until [ -e done2 -a -e done3 ]; do sleep 0.1; done'")
    assert len(it.Gallery.open("001.npz")) == 19


def test_files_are_copied_in_pieces(here, monkeypatch):
    monkeypatch.setattr(templates, "PIECE", 2500)
    it.Gallery.open("codes.npz").select("eye!=002/L").save("cut.npz")
    whole, cut = np.load("codes.npz"), np.load("cut.npz")
    assert all((cut[name] == whole[name][whole["eye"] != "002/L"]).all() for name in whole if name != "header")


def test_a_gallery_of_the_first_release_matches_new_probes(here):
    gallery = ROOT / "tests/formats/1/templates.npz"
    here(f"iris-prep {ROOT}/tests/formats/1/eyes/images/001/R/02.png -o probe")
    assert table(here(f"iris-match {gallery} probe --top 1"))[0]["reference_eye"] == "001/R"


@pytest.fixture
def enrolled(here):
    """Subjects 1 and 2 by two captures of each eye, and the third capture of all three subjects as probes."""
    here("iris-encode strips -o all.npz")
    everyone = it.Gallery.open("all.npz")
    others = [f"path!={eye}/03.png" for eye in set(everyone.column("eye"))]
    everyone.select("subject!=003", *others).save("gallery.npz")
    everyone.select(*(f"path!={path}" for path in everyone.column("path") if "03.png" not in path)).save("probes.npz")
    return here


@pytest.mark.parametrize(("by", "length", "comparisons"), [("eye", 5, 2), ("subject", 3, 8)])
def test_the_closest_template_stands_for_an_eye_or_a_person(enrolled, by, length, comparisons):
    closest = {}
    for row in table(enrolled("iris-match gallery.npz probes.npz")):
        key = row["probe"][:length], row["reference"][:length]
        closest[key] = min(closest.get(key, 1), float(row["distance"]))
    rows = table(enrolled(f"iris-match gallery.npz probes.npz --by {by} --top 9 --fmr 0.4"))
    assert len(rows) == len(closest) and {(r["probe"], r["reference"]): float(r["distance"]) for r in rows} == closest
    threshold = 0.5 + 0.01 * NormalDist().inv_cdf(0.4 / comparisons)
    assert [row["match"] for row in rows] == [str(int(float(row["distance"]) <= threshold)) for row in rows]
    assert {row["match"] for row in rows if row["probe"] != row["reference"]} == {"0", "1"}


def test_searches_with_and_without_a_mate(enrolled):
    search = "iris-match gallery.npz probes.npz --by reference-subject --fpir 1e-3"
    for options in ("", "--top 1", "--top 1 --format npz"):
        report = json.loads(enrolled(f"{search} {options} | iris-eer --json").stdout)
        assert [report[key] for key in ("mated_searches", "non_mated_searches", "fpir", "fnir")] == [4, 2, 0, 0]
        assert ("eer" in report) == (not options)
    gallery, probes = map(it.Gallery.open, ("gallery.npz", "probes.npz"))
    found = [(c.name, c.match) for c in gallery.search(probes[2], probes[3], by="subject", fpir=1e-3)]
    assert found == [("002", True), ("001", False)]


def test_open_set_rates_equal_brute_force():
    rng = np.random.default_rng(0)
    genuine = np.arange(300)[:, None] == np.arange(100)
    distance = rng.normal(size=genuine.shape) - 3 * genuine
    probe, reference = (index.ravel() for index in np.indices(genuine.shape))
    found = evaluate(
        [Pairs(distance.ravel(), genuine.ravel(), (probe, reference + 300), (probe, reference))]
    ).identification

    def rates(threshold):
        hits = (distance[:100].argmin(axis=1) == np.arange(100)) & (distance.diagonal() <= threshold)
        return (distance[100:].min(axis=1) <= threshold).mean(), 1 - hits.mean()

    assert found.rates_at(-2.8) == pytest.approx(rates(-2.8))
    assert found.fnir_at(0.1) == pytest.approx(
        min(b for a, b in map(rates, np.sort(distance.ravel())[:900]) if a <= 0.1)
    )


def test_turning_further_does_not_let_more_impostors_through():
    assert threshold_at(1e-4, 12) == threshold_at(1e-4) > threshold_at(1e-4, 96) == threshold_at(1e-4 / 4)
