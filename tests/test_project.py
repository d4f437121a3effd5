"""The manual, the package and the stored formats."""

import ast
import json
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, blocks, table, write_video

import iristools
from iristools.cli.manual import VERBS, generated
from iristools.synth.render import synthesize


def test_man_pages_and_completions_are_fresh():
    files = [path for folder in ("man", "completions") for path in (ROOT / folder).rglob("*") if path.is_file()]
    assert {str(path.relative_to(ROOT)): path.read_text("utf-8") for path in files} == generated(), "run make manual"


def test_bash_completes(sh):
    script = f"source {ROOT}/completions/bash/iris-fuse; _iris_fuse iris-fuse %s; echo ${{COMPREPLY[@]}}"
    assert sh(script % "r --method").stdout == "robust\n"
    assert sh(script % "--me iris-fuse").stdout == "--method\n"


@pytest.mark.parametrize("verb", VERBS)
def test_every_tool_has_help_a_version_and_a_usage_code(sh, verb):
    assert f"iris-{verb}" in sh(f"iris-{verb} -h").stdout.split("Examples:")[1]
    assert sh(f"iris-{verb} -q -v --version").stdout.startswith(f"iris-{verb} 0.")
    sh(f"iris-{verb} --no-such-option", 2)


def imports():
    """Every module of the package, with each module that it imports, lazily or not."""
    for path in (ROOT / "iristools").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    inner = (ROOT / node.module.replace(".", "/") / f"{alias.name}.py").exists()
                    yield module, f"{node.module}.{alias.name}" if inner else node.module


def test_imports_point_down_with_no_circle():
    layers = [["cli"], ["commands"], ["gpu"], ["training"], ["runtime"], ["api"], ["files"]]
    layers.append(["segmentation", "superres", "fusion", "quality", "encoding", "matching", "evaluation", "synth"])
    depth = {name: index for index, layer in enumerate(layers) for name in layer}
    modules, packages = TopologicalSorter(), TopologicalSorter()
    for module, imported in imports():
        ours, theirs = (name.removeprefix("iristools.").split(".")[0] for name in (module, imported))
        assert theirs != "click" or ours == "cli", module
        assert theirs not in ("torch", "onnx", "sklearn") or ours in ("training", "gpu"), module
        if imported.startswith("iristools.") and module != "iristools":
            assert depth.get(theirs, len(layers)) >= depth.get(ours, len(layers)), (module, imported)
            modules.add(module, imported)
            packages.add(ours, *{theirs} - {ours})
    modules.prepare()  # which raises at a circle
    packages.prepare()


def test_everything_in_the_api_has_a_docstring():
    for name in iristools.__all__:
        thing = getattr(iristools, name)
        members = [value for key, value in vars(thing).items() if callable(value) and not key.startswith("_")]
        assert all(item.__doc__ for item in (thing, *members)), name


def test_the_wheel_runs_the_demo_by_itself(sh):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    (wheel,) = Path().glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
        names = archive.namelist()
    for ending in (
        "share/man/man1/iris-sr.1",
        "site-functions/_iris-sr",
        "completions/iris-sr",
        "iris-sr.fish",
    ):
        assert any(name.endswith(ending) for name in names)
    weights = list(Path("site/iristools/weights").glob("*.npz"))
    assert len(weights) >= 7 and sum(path.stat().st_size for path in weights) < 30e6
    assert all(path.with_suffix(".md").exists() for path in weights)
    where = "python -c 'import iristools; print(iristools.__file__)'"
    done = sh(f"export PYTHONPATH=$PWD/site; {where}; bash {ROOT}/docs/demo.sh out 4")
    assert "/site/iristools" in done.stdout and done.stdout.count("\nEER  ") == 2
    assert Path("out/stills.png").exists() and Path("out/video.png").exists()


def test_recipe_for_a_method_of_ones_own(here):
    here("awk -F, -v OFS=, '{print $1, $10, $11, $12, $13, $14, $15}' eyes/manifest.csv > circles.csv")
    Path("my-sr").write_text('#!/bin/sh\niris-sr "$1" --size 231 -o made && cp -r made/images "$2"\n')
    recipe = blocks("recipes.md", "sh", "Evaluate").replace("117-249", "1-3").replace("CASIA-Iris-Interval", "raw")
    assert "psnr" in here(f"chmod +x my-sr; rm -r eyes; {recipe}").stdout
    assert Path("det.svg").exists()


def test_recipe_for_duplicates(here):
    here("mv raw mixed; cp mixed/001/L/01.png mixed/001/L/copy.PNG")
    here("mkdir mixed/x; mv mixed/002/R/03.png mixed/x; echo > mixed/bad.jpg")
    here(blocks("recipes.md", "sh", "Convert a"))
    assert [(row["probe"], row["reference"]) for row in table("duplicates.csv")] == [("001/L/01.png", "001/L/copy.PNG")]
    assert {(row["probe_eye"], row["reference_eye"]) for row in table("mislabelled.csv")} == {("002/R", "x")}


def test_recipe_for_two_videos(sh):
    for name, identity, first in (("first", 0, 0), ("second", 0, 5), ("other", 1, 0)):
        write_video(f"{name}.mp4", [synthesize(identity, first + i, radius=70).image for i in range(5)])
    recipe = blocks("recipes.md", "sh", "Tell")
    assert [table(sh(line))[0]["match"] for line in (recipe, recipe.replace("second", "other"))] == ["1", "0"]


def test_recipe_for_one_file(here):
    done = here(f"cp raw/001/L/01.png eye.png; {blocks('recipes.md', 'sh', 'Convert one')}")
    assert float(table(done)[0]["psnr"]) > 25 and iristools.read_image("strip.png").shape == (64, 512)


def test_recipe_for_a_gallery(here):
    here("mkdir week1 week2; mv raw/001 week1/anna; mv raw/002 week1/ben; mv raw/003 week2/cleo")
    done = here(f"mv week2/cleo/L/03.png visitor.png; {blocks('recipes.md', 'sh', 'Keep')}")
    assert [(row["reference"], row["match"]) for row in table(done)] == [("cleo", "1"), ("ben", "0")]
    assert {row["subject"] for row in table("enrolled.csv")} == {"ben", "cleo"}


def test_recipe_for_errors(here):
    here(f"rm -r eyes; {blocks('recipes.md', 'sh', 'Find out')}")
    assert len(table("worst.csv")) == 10 and Path("worst.png").exists() and Path("edc.svg").exists()


def test_the_make_recipe_notices_a_removed_person(here):
    Path("Makefile").write_text(blocks("recipes.md", "make"))
    here("mkdir gallery probes; mv raw/00[12] gallery/; rm gallery/*/R/*; mv gallery/002/L/03.png probes; make")
    assert table("candidates.csv")[0]["reference_eye"] == "002/L" and "iris-" not in here("make").stdout
    here("rm gallery/002/L/*; make")
    assert {row["reference_eye"] for row in table("candidates.csv")} == {"001/L"}


def test_the_python_examples_run(here):
    Path("example.py").write_text(blocks("python.md", "python"))
    assert float(here("python example.py").stdout.split()[0]) < 0.45


def test_format_version_1_opens(sh):
    sh(f"cp -r {ROOT}/tests/formats/1/. .")
    for samples in ("eyes", "eyes.tar"):
        sh(f"iris-normalize {samples} | iris-encode --like templates.npz -o new.npz")
        rows = table(sh("iris-match templates.npz new.npz --top 1"))
        assert len(rows) == 4 and all(row["probe_eye"] == row["reference_eye"] for row in rows)
    stored = [float(row["distance"]) for row in table("scores.csv")]
    assert [float(row["distance"]) for row in table(sh("iris-match templates.npz"))] == pytest.approx(stored)
    assert np.load("scores.npz")["distance"].tolist() == pytest.approx(stored)
    assert [r["genuine"] for r in json.loads(sh("iris-eer scores.csv scores.npz --json").stdout)] == [2, 2]
    assert float(table(sh("iris-quality eyes --model model.npz --mean"))[0]["gq"]) > 0
