"""The top-level API: the commands' numbers, templates that know their encoder, galleries, and other packages."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, table

import iristools as it
from iristools.synth.render import synthesize


def template(identity, capture, **options):
    return it.encode(synthesize(identity, capture), **options)


def test_the_api_gives_the_numbers_of_the_commands(here):
    here("iris-downscale raw/001 --factor 4 -o small")
    (row, *_) = table(here("iris-prep small/images | iris-sr | iris-normalize | iris-encode | iris-match --fmr 1e-4"))
    eyes = [it.segment(it.read_image(f"small/images/{row[side]}")) for side in ("probe", "reference")]
    result = it.compare(*(it.encode(it.normalize(it.enlarge(eye))) for eye in eyes))
    assert [result.distance, result.rotation, result.bits] == [float(row[c]) for c in ("distance", "rotation", "bits")]
    assert result.matches(fmr=1e-4) and row["match"] == "1"


def test_fusion_gives_the_strip_of_the_command(sh):
    from iristools.files.sets import open_samples

    sh("iris-synth --eyes 1 --captures 1 --frames 51 | iris-normalize --shape 32x256 -o strips")
    sh("iris-fuse strips -o one")
    ours = it.fuse(sample.strip() for sample in open_samples([Path("strips")], "strips").samples)
    theirs = next(iter(open_samples([Path("one")], "strips").samples)).strip()
    assert (ours.image == theirs.image).all() and ours.native_r == theirs.native_r


def test_a_template_refuses_another_encoders_and_checks_itself():
    learned, gabor, other = (
        template(0, 0),
        template(0, 1, method="loggabor"),
        template(0, 1, method="loggabor", wavelength=20),
    )
    for pair in ((learned, gabor), (gabor, other)):
        with pytest.raises(it.IrisError, match="different encoders"):
            it.compare(*pair)
    assert it.compare(other, template(0, 2, like=other), raw=True).distance < 0.35
    with pytest.raises(it.IrisError, match="not calibrated"):
        it.compare(gabor, gabor).matches()
    with pytest.raises(it.IrisError, match="layout"):
        replace(learned, arrays=learned.arrays | {"mask1": learned.arrays["mask1"][:, 1:]})


@pytest.mark.parametrize(
    "call",
    [
        lambda: it.read_image("no such file.png"),
        lambda: it.segment(np.zeros((99, 99, 3))),
        lambda: it.enlarge(np.zeros((9, 9), np.uint8)),
        lambda: it.fuse([]),
        lambda: it.fuse([it.normalize(synthesize(0, 0))], register=True),
        lambda: it.encode(it.normalize(synthesize(0, 0)), method="sift"),
        lambda: it.encode(synthesize(0, 0), method="no such method"),
    ],
)
def test_bad_arguments_get_our_error(call):
    with pytest.raises(it.IrisError):
        call()


@pytest.mark.parametrize("method", ["learned", "sift"])
def test_a_gallery_is_added_to_cut_saved_and_searched(sh, method):
    gallery, made = it.Gallery(), [template(identity, 0, method=method) for identity in range(3)]
    for name, each in zip(("anna", "bob", "cy"), made, strict=True):
        gallery.add(each, "eye.png", eye=f"{name}/L", site="north")
    assert gallery.remove("subject==bob") == 1
    gallery.save("g.npz")
    opened = it.Gallery.open("g.npz")
    assert opened.column("path") == ["eye.png", "eye~3.png"] and len(opened.select("eye!=cy/L", "site==north")) == 1
    assert all((array == made[2].arrays[name]).all() for name, array in opened[1].arrays.items())
    first, second = opened.search(probe := template(2, 1, like=opened))
    assert (first.eye, first.distance, second.eye) == ("cy/L", it.compare(probe, made[2]).distance, "anna/L")
    assert float(table(sh("iris-match g.npz"))[0]["distance"]) == it.compare(made[0], made[2]).distance
    with pytest.raises(it.IrisError, match="different encoders"):
        opened.add(template(0, 0, method="gabor2d"), "other.png")


def test_the_manuals_outside_encoder_is_listed_and_matches(here):
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for name, text in re.findall(r"`(tiny/[\w/.]+)`:\n\n```\w+\n(.*?)```", page, re.S):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    here("(cd tiny; python -m hatchling build -t wheel); python -m zipfile -e tiny/dist/*.whl site")
    installed = "export PYTHONPATH=site; "
    assert re.search(r"custom\|edges.*--gap", here(f"{installed} iris-encode --help").stdout, re.S)
    here(f"{installed} iris-encode strips --method edges --gap 6 -o a.npz")
    here(f"{installed} iris-encode strips --like a.npz | cmp - a.npz")
    assert json.loads(here(f"{installed} iris-match a.npz | iris-eer --json").stdout)["eer"] < 0.05
    assert "install its package" in here("iris-match a.npz", 1).stderr


def test_without_an_extra_the_install_line_is_named(here):
    here("mkdir -p light mat; touch mat/01.mat")
    for name in ("torch", "onnx", "sklearn", "scipy", "h5py", "distributed", "skimage"):
        Path(f"light/{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    light = "export PYTHONPATH=light; "
    here(f"{light} iris-prep raw/001 | iris-sr | iris-normalize | iris-fuse | iris-encode -o c.npz")
    here(f"{light} iris-match c.npz | iris-eer --det d.svg")
    for line, extra in (
        ("iris-train net eyes -o x", "train"),
        ("iris-encode strips --device cuda -o x", "gpu"),
        ("iris-prep raw/001/L/01.png --circles mat -o x", "mat"),
        ("iris-normalize eyes --cluster 127.0.0.1:1 -o x", "cluster"),
    ):
        assert f"pip install '.[{extra}]'" in here(light + line, 1).stderr


@pytest.mark.parametrize(
    "line",
    [
        "iris-fuse strips --register",
        "iris-fuse strips --no-enlarge",
        "iris-fuse strips --method mean --model codes.npz",
        "iris-encode strips --method gabor2d --wavelength 20",
        "iris-encode strips --method loggabor --device cuda",
        "iris-match codes.npz --combine mean",
        "iris-encode eyes --method sift | iris-match --raw",
        "iris-downscale eyes --factor 2 --severity 2",
        "iris-quality strips --measures usable_area --model codes.npz",
        "iris-train gmm eyes --minutes 3",
    ],
)
def test_an_option_that_would_be_ignored_is_a_usage_error(here, line):
    assert "appl" in here(f"{line} -o x", 2).stderr
