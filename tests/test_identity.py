"""Ordinary layouts get the right labels, ambiguous ones give no figure, and no join crosses to another sample."""

import json
import re
import shlex
import shutil
import unicodedata
from pathlib import Path

import pytest
from conftest import table

from iristools.errors import IrisError
from iristools.files.foreign.names import ByName
from iristools.files.samples.labels import automatic_labels, pattern_labels
from iristools.files.samples.patterns import suggestions
from iristools.identity import identity

SHOTS = [(person, side, take) for person in range(3) for side in "LR" for take in (1, 2)]


def laid_out(layout):
    names, words = ("anna", "bob", "cy"), {"L": "left", "R": "right"}
    return [
        layout.format(
            name=names[p], n=p + 1, side=s, word=words[s], Word=words[s].title(), take=t, site="AB"[p % 2], m=p // 2
        )
        for p, s, t in SHOTS
    ]


def is_right(eyes):
    pairs = {(identity(eye), shot[:2]) for eye, shot in zip(eyes, SHOTS, strict=True)}
    return all(eyes) and len(pairs) == len(dict(pairs)) == 6


@pytest.mark.parametrize(
    "layout",
    [
        "{name}/{side}/{take}.jpg",
        "{word}/{name}/{take}.jpg",
        "{name}/session{take}/{side}/1.jpg",
        "{name}/{side}/2026-03-0{take}/1.jpg",
        "week{take}/{name}/{word}_eye/1.jpg",
        "{name}/{side}_{take}.jpg",
        "{name}/{word}-{take}.jpg",
        "{name}/img{Word}{take}.png",
        "{name}/{name}_{take}{side}.png",
        "data/{name}/nir/{side}{take}.jpg",
        "s{n}{side}/{take}.jpg",
        "visit {take}/00{n}/01_{side}.bmp",
        "{n}/{word}/img{take}{take}.bmp",
    ],
)
def test_ordinary_layouts(layout):
    assert is_right([row["eye"] for row in automatic_labels(laid_out(layout))[0]])


@pytest.mark.parametrize(
    "layout",
    [
        "{name}/s{take}/{side}/1.jpg",
        "batch{take}/{name}/{side}/1.jpg",
        "{name}/{take}/{word}/img1.jpg",
        "site{site}/02{m}/0{take}_{side}.bmp",
        "site{site}/p{m}/{side}/{take}.jpg",
        "{name}_{side}_{take}.jpg",
        "{side}/{name}_{take}.jpg",
    ],
)
def test_an_ambiguous_layout_gets_no_labels_and_a_pattern_that_settles_it(layout):
    keys = laid_out(layout)
    assert {row["eye"] for row in automatic_labels(keys, ["people"])[0]} == {""}
    patterns = [re.compile(shlex.split(line.split("--pattern ")[1])[0]) for line in suggestions(keys)]
    assert any(is_right([pattern_labels(key, pattern)["eye"] for key in keys]) for pattern in patterns)


def test_one_persons_folder_names_the_subject():
    rows, _ = automatic_labels(["L/1.jpg", "L/2.jpg", "R/1.jpg"], ["people", "dee", "week1"])
    assert [(row["eye"], row["subject"]) for row in rows] == [("dee/L", "dee")] * 2 + [("dee/R", "dee")]


def copy_as(layout):
    for (person, side, take), key in zip(SHOTS, laid_out(layout), strict=True):
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"raw/00{person + 1}/{side}/0{take}.png", key)


def counts(done):
    report = json.loads(done.stdout)
    return report["genuine"], report["impostor"], report["eer"]


CHAIN = "iris-normalize | iris-encode --method gabor2d | iris-match"


def test_weeks_named_as_inputs(here):
    copy_as("week{take}/{name}/{side}/1.png")
    assert counts(here(f"iris-prep week1 week2 | {CHAIN} | iris-eer --json")) == (6, 60, 0)


def test_iit_delhi_as_it_is_handed_out(here):
    copy_as("iitd/00{n}/0{take}_{side}.png")
    here("mkdir iitd/Normalized_Images; cp strips/images/001/L/01.png iitd/Normalized_Images/001_1.bmp")
    assert counts(here(f"iris-prep iitd | {CHAIN} | iris-eer --json")) == (6, 60, 0)


def test_two_sites_give_no_figure_until_the_pattern_is_given(here):
    copy_as("in/site{site}/02{m}/0{take}_{side}.png")
    here(f"iris-prep in | {CHAIN} -o ours.csv; tail -n +2 ours.csv | cut -d, -f1,2,5 | tr , ' ' > usit.txt")
    for scores in ("ours.csv", "usit.txt"):
        done = here(f"iris-eer {scores}", 1)
        option = re.search(r"the eye siteA/020/L: (.*)", done.stderr)[1]
        assert not done.stdout and counts(here(f"iris-eer {scores} --json {option}")) == (6, 60, 0)


def test_spellings_of_one_label_are_one_eye(sh):
    composed, decomposed = (unicodedata.normalize(form, "José") for form in ("NFC", "NFD"))
    rows = [f"{composed}/L,{decomposed}/left,0.1", f"{composed}/L,{decomposed}/R,0.5"]
    Path("s.csv").write_text("\n".join(["probe_eye,reference_eye,distance", *rows, ""]), "utf-8")
    assert counts(sh("iris-eer s.csv --json")) == (1, 1, 0)


def test_a_pattern_cannot_join_the_two_eyes_of_a_video(sh):
    rows = [f"{a}.mp4/eye0,{b}.mp4/eye{n},,,0.{n + 1}" for a, b in (("a/1", "a/2"), ("a/1", "b/1")) for n in (0, 1)]
    Path("s.csv").write_text("\n".join(["probe,reference,probe_eye,reference_eye,distance", *rows, ""]))
    assert "shows two eyes" in sh("iris-eer s.csv --pattern '(?P<subject>.)/'", 1).stderr
    assert counts(sh("iris-eer s.csv --json --pattern '(?P<subject>.)/.*/(?P<side>eye[^/]+)'"))[:2] == (1, 3)


@pytest.mark.parametrize(
    ("names", "root", "key", "found"),
    [
        (["001/01_L"], [], "002/01_L.bmp", None),
        (["001/01_L", "002/02_L"], ["raw", "002"], "01_L.bmp", None),
        (["001/01_L", "002/01_L"], ["raw", "002"], "01_L.bmp", "002/01_L"),
        (["01_L"], [], "002/01_L.bmp", "01_L"),
        (["train/S1001L01"], [], "001/L/S1001L01.jpg", "train/S1001L01"),
        (["walk"], [], "walk.1", None),
    ],
)
def test_a_name_finds_only_its_own(names, root, key, found):
    assert ByName(zip(names, names, strict=True), root).find(key) == found


def test_two_images_cannot_share_a_name():
    names = ByName([("01_L", 1)])
    names.find("001/01_L.bmp")
    with pytest.raises(IrisError, match="not unique"):
        names.find("002/01_L.bmp")


def test_no_join_crosses_to_another_sample(here):
    here("mkdir -p masks/001/L flat; cp eyes/masks/001/L/* masks/001/L; cp eyes/masks/001/L/* flat; rm -r raw/*/R")
    assert "no mask for" in here("iris-prep raw/002 --masks masks -o x", 1).stderr
    assert "not unique" in here("iris-prep raw --subjects 2 --masks flat -o x", 1).stderr
    lines = [f"in/001/L/0{take}.png, 160, 140, 40, 160, 140, 100\n" for take in (1, 2, 3)]
    Path("caht.log").write_text("".join(["# Filename, inner.x, inner.y, inner.r, outer.x, outer.y, outer.r\n", *lines]))
    assert "no circles for 002" in here("rm -r raw/001; iris-prep raw --circles caht.log -o x", 1).stderr
    here("cp raw/002/L/02.png raw/002/L/01.jpg")
    assert "both stand for" in here("iris-quality raw --reference eyes", 1).stderr
    Path("labels.csv").write_text("path,eye\n" + "".join(f"001/L/0{take}.png,a\n" for take in (1, 2, 3)))
    assert "have no eye" in here("iris-eer scores.csv --labels labels.csv", 1).stderr
    assert not Path("x").exists() and len(table("eyes")) == 18
