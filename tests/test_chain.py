import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import contents, table

from iristools.files.samples.columns import GEOMETRY


def circles(folder):
    return np.array([[float(row[column]) for column in GEOMETRY] for row in table(folder)])


def test_pipes_and_folders_give_the_same_scores_whatever_the_jobs(here):
    here("iris-prep raw --align | iris-downscale --size 57 | iris-sr | iris-normalize | iris-encode | iris-match > a")
    here(
        """iris-prep raw --align -j1 -o 1; iris-downscale 1 --size 57 -j3 -o 2; iris-sr 2/manifest.csv -j1 -o 3
        iris-normalize 3 -o 4; iris-encode 4 -j1 -o 5.npz; iris-match 5.npz -o b; cmp a b
        iris-encode 4 -j2 | cmp - 5.npz; iris-prep raw --align -j2 -o again"""
    )
    assert contents("again") == contents("1")
    assert json.loads(here("iris-eer a --json").stdout)["eer"] < 0.03
    history = json.loads(Path("4/iristools.json").read_text())["history"]
    assert [step["tool"] for step in history] == ["iris-prep", "iris-downscale", "iris-sr", "iris-normalize"]
    assert history[2]["options"]["model"]


def test_shrinking_makes_artificial_eyes_harder(sh):
    sh("iris-synth --eyes 12 -o eyes")
    line = "iris-downscale eyes --factor {} | iris-normalize | "
    line += "iris-encode --method loggabor | iris-match | iris-eer --json"
    full, small = (json.loads(sh(line.format(factor)).stdout)["eer"] for factor in (1, 16))
    assert full < 0.02 and small > 0.1


def test_a_stream_unpacks_into_a_sample_folder(here):
    here("mkdir out; iris-normalize eyes | tar x -C out; iris-encode out --method loggabor | cmp - codes.npz")


def test_geometry_masks_and_own_columns_survive(here):
    manifest = Path("eyes/manifest.csv")
    head, *lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join([f"{head},My Note", *(f"{line},007" for line in reversed(lines))]))
    here("iris-downscale eyes --size 29 | iris-sr --method bicubic -o back; iris-normalize back | iris-encode -o c.npz")
    np.testing.assert_allclose(circles("back"), circles("eyes"), atol=1e-6)
    assert contents("back/masks") == contents("eyes/masks")
    assert [float(row["native_r"]) for row in table("back")] == pytest.approx(circles("eyes")[:, 5] * 29 / 320)
    assert set(np.load("c.npz")["My Note"]) == {"007"}


def test_aligning_and_excluding(here):
    here("iris-prep raw --circles eyes/manifest.csv --align --whole --subjects 1-2 -o aligned")
    rows = table("aligned")
    assert len(rows) == 12
    for row, (x, y, _, _, _, radius) in zip(rows, circles("eyes"), strict=False):
        clearance = min(x + 0.5, y + 0.5, 319.5 - x, 279.5 - y) * 106 / radius
        assert row["status"] == ("ok" if clearance > 115.5 else "excluded") or abs(clearance - 115.5) < 0.5
        if row["status"] == "ok":
            assert [float(row[c]) for c in ("pupil_x", "pupil_y", "iris_r")] == pytest.approx([115, 115, 106], abs=0.5)
            assert float(row["native_r"]) <= radius + 1e-6
            assert cv2.imread(f"aligned/{row['image']}").shape[:2] == (231, 231)
    here("printf 'path,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r\\n01.png,60,140,30,60,140,106' > edge.csv")
    here("iris-prep raw/001/L/01.png --circles edge.csv --whole -o edge")
    assert table("edge")[0]["status"] == "excluded"


def test_like_takes_another_programs_images(here):
    here("iris-downscale eyes --factor 4 -o small; iris-sr small --method bicubic -o large; cp -r large/images mine")
    here("iris-normalize mine --like small -o theirs; iris-normalize large -o ours")
    assert contents("theirs/images") == contents("ours/images")
    Path("mine/001/L/01.png").rename("mine/001/L/99.png")
    assert "no sample of that path" in here("iris-normalize mine --like small -o x", 1).stderr
    Path("mine/001/L/99.png").unlink()
    for line in ("iris-normalize mine --like small -o x", "iris-quality mine --reference eyes --mean"):
        assert "no image for 001/L/01.png" in here(line, 1).stderr
    here("iris-synth --eyes 6 --captures 3 --seed 9 -o stale")
    for line in ("iris-normalize large --like stale -o x", "iris-quality large --reference stale"):
        assert "made from another image" in here(line, 1).stderr


def test_shards_add_up_and_are_counted(here):
    here(
        """for i in 1 2 3; do
            iris-normalize eyes --shard $i/3 -o s$i; iris-encode s$i --method loggabor -o c$i.npz
        done
        for i in 1 2; do iris-match c3.npz c1.npz c2.npz --shard $i/2 -o m$i.csv; done
        iris-match codes.npz --shard 1/2 -o m1.npz; iris-match codes.npz --shard 2/2 -o m2.npz
        (cat m1.csv; tail -n +2 m2.csv) > both.csv"""
    )
    whole, *sharded = json.loads(here("iris-eer --json scores.csv m2.csv m1.csv m1.npz m2.npz both.csv").stdout)
    for key in ("eer", "threshold", "genuine", "impostor", "rank1"):
        assert [part[key] for part in sharded] == [whole[key]] * 3
    for line, message in (
        ("iris-encode s1 s3 -o x", "2/3 is missing"),
        ("iris-encode s1 s2 s2 -o x", "given twice"),
        ("iris-match c1.npz", "2/3 is missing"),
        ("iris-eer m1.csv", "2/2 is missing"),
        ("iris-eer m1.npz m1.npz", "given twice"),
    ):
        assert message in here(line, 1).stderr


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("iris-normalize raw -o x", "run iris-prep first"),
        ("iris-fuse eyes --method lq -o x", "run iris-normalize first"),
        ("iris-encode codes.npz -o x", "--like"),
        ("iris-sr raw -o x", "--size or --factor"),
        ("iris-sr eyes --method pca -o x", "iris-train pca"),
        ("iris-sr eyes --method sae -o x", "iris-train sae"),
        ("iris-sr eyes --model codes.npz -o x", "iris-train"),
        ("CUDA_VISIBLE_DEVICES= iris-encode strips --device cuda -o x", "no GPU"),
    ],
)
def test_the_wrong_input_names_the_remedy(here, line, remedy):
    assert remedy in here(line, 1).stderr
    assert not Path("x").exists()


def imported(line):
    """The top-level modules that a command loads."""
    verb, *arguments = line.split()
    program = f"from iristools.cli.{verb} import main; main({arguments})"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True, check=True
    )
    return {entry.split("|")[-1].strip() for entry in done.stderr.splitlines()}


def test_heavy_imports_are_lazy(here):
    from iristools.cli.manual import VERBS

    for verb in VERBS:
        assert "numpy" not in imported(f"{verb} --help")
    for line in ("prep raw -j1 -o a", "sr raw/001 --factor 4 -j1 -o b", "encode strips -j1 -o c.npz"):
        modules = imported(line)
        assert "onnxruntime" in modules and not {"torch", "numba"} & modules
