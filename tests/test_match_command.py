import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import table

from iristools.encoding.code import Band, code_identity
from iristools.files.archive import write_archive
from iristools.files.header import Header


def distances(rows):
    return {(row["probe"], row["reference"]): float(row["distance"]) for row in rows}


def test_one_file_gives_each_pair_once_and_two_give_both_orders(here):
    once = distances(table("scores.csv"))
    done = here("iris-match codes.npz codes.npz")
    assert len(once) == 18 * 17 // 2
    assert distances(table(done)) == once | {pair[::-1]: distance for pair, distance in once.items()}
    assert "left out 18" in done.stderr


def test_top_threshold_and_pairs_choose_from_the_same_scores(here):
    every = distances(table(here("iris-match codes.npz codes.npz")))
    top = table(here("iris-match codes.npz --top 2"))
    for probe in {probe for probe, _ in every}:
        closest = sorted(distance for pair, distance in every.items() if pair[0] == probe)[:2]
        assert [float(row["distance"]) for row in top if row["probe"] == probe] == closest
    near = distances(table(here("iris-match codes.npz codes.npz --threshold 0.4")))
    assert near and near == {pair: distance for pair, distance in every.items() if distance <= 0.4}
    listed = list(every)[::-37]
    Path("pairs.csv").write_text("probe,reference\n" + "".join(f"{a},{b}\n" for a, b in listed))
    chosen = distances(table(here("iris-match codes.npz --pairs pairs.csv")))
    assert list(chosen.items()) == [(pair, every[pair]) for pair in listed]
    rows = table(here("iris-match codes.npz --pairs pairs.csv --threshold 0.47"))
    assert list(distances(rows)) == [pair for pair in listed if every[pair] <= 0.47]
    for option in ("--top 2 --threshold 0.4", "--threshold 0.6 --format npz"):
        assert "give no EER" in here(f"iris-match codes.npz {option} | iris-eer", 1).stderr


def test_other_images_under_the_same_names_are_compared(here):
    here("iris-synth --eyes 1 --captures 3 --seed 5 | iris-normalize | iris-encode --like codes.npz -o other.npz")
    assert len(table(here("iris-match codes.npz other.npz"))) == 3 * 18


def test_failures_travel_and_count_as_rejections(here):
    manifest = Path("eyes/manifest.csv")
    manifest.write_text(manifest.read_text().replace(",ok,", ",failed,", 1).replace(",ok,", ",excluded,", 1))
    here("iris-downscale eyes --factor 2 | iris-sr --method bilinear | iris-normalize | iris-fuse -o fused")
    rows = table(here("iris-encode fused --method gabor2d -o new.npz; iris-match new.npz | tee new.csv"))
    assert len(rows) == 17 * 16 // 2
    assert [row["distance"] == "" for row in rows] == [row["probe"] == "001/L/01.png" for row in rows]
    report = json.loads(here("iris-eer new.csv --json").stdout)
    assert (report["genuine"], report["failed"], report["fnmr_at_fmr"]["0.01"]) == (16, 16, 1 / 16)
    assert table(here("iris-match new.npz --top 1"))[0]["reference"] == ""


def test_sequences_are_fused_by_score_and_never_meet_themselves(sh):
    sh("iris-synth --eyes 2 --captures 2 --frames 3 | iris-normalize | iris-encode --method loggabor -o f.npz")
    frames = distances(table(sh("iris-match f.npz f.npz")))
    assert len(frames) == 12 * 9
    for by, combine, count in (("sequence", np.min, 6), ("reference-sequence", np.mean, 12 * 3)):
        fused = distances(table(sh(f"iris-match f.npz --by {by} --combine {combine.__name__}")))
        assert len(fused) == count
        for (probe, reference), distance in fused.items():
            block = [d for (a, b), d in frames.items() if a.startswith(probe) and b.startswith(reference)]
            assert distance == pytest.approx(combine(block), abs=2e-6)


def test_sift_separates_eyes(here):
    report = json.loads(here("iris-encode eyes --method sift | iris-match | iris-eer --json").stdout)
    assert report["eer"] < 0.1 and report["genuine"] == 18


def test_templates_of_different_encoders_refuse_to_match(here):
    here("iris-encode strips --method loggabor --wavelength 20 -o other.npz")
    assert "iris-encode --like codes.npz" in here("iris-match codes.npz other.npz", 1).stderr
    here("iris-encode strips --like other.npz -o alike.npz; cmp other.npz alike.npz")
    assert "calibrated" in here("iris-match codes.npz --fmr 1e-4", 1).stderr


def test_templates_open_with_numpy_alone(here):
    here("iris-encode strips -o learned.npz")
    stored = np.load("learned.npz")
    assert stored["eye"].tolist() == [row["eye"] for row in table("eyes")]
    assert json.loads(str(stored["header"]))["version"] == 1
    assert sum(stored[name].nbytes for name in stored if name != "header") / 18 < 6000


def write_gallery(path, codes, prefix, **columns):
    names = np.char.add(prefix, np.arange(len(codes)).astype(str))
    arrays = {"path": names, "sequence": names, "capture": names, "status": np.full(len(codes), "ok")}
    arrays |= {"template/bands": np.ones(len(codes), "u1"), "template/code0": codes[:, None]}
    with Path(path).open("wb") as file:
        header = Header("templates", details={"encoder": code_identity("loggabor", [Band(32, 128, 1)])})
        write_archive(file, header, arrays | columns | {"template/mask0": ~np.zeros_like(codes)})


@pytest.mark.parametrize("step", [3530, 3750])  # 17 probes, and 16, which are few
def test_a_first_pass_finds_the_mates_that_a_full_search_does(sh, step):
    rng = np.random.default_rng(0)
    gallery, *noise = rng.integers(1 << 64, size=(3, 60_000, 64), dtype=np.uint64)
    write_gallery("gallery.npz", gallery, "g")
    write_gallery("probes.npz", np.roll(gallery ^ noise[0] & noise[1], 1, axis=1)[::step], "p")
    quick, full = (table(sh(f"iris-match gallery.npz probes.npz --top 2 {o}")) for o in ("", "--exhaustive"))
    assert quick[::2] == full[::2]
    assert [row["reference"] for row in quick[::2]] == [f"g{index}" for index in range(0, 60_000, step)]
    assert quick[1::2] != full[1::2]  # so the first pass did leave references out
    assert "--all-pairs" in sh("iris-match gallery.npz", 1).stderr


def test_a_search_for_one_probe_knows_the_whole_gallery_and_notices_damage(sh):
    codes = np.random.default_rng(0).integers(1 << 64, size=(50_002, 64), dtype=np.uint64)
    labels = np.strings.add(np.arange(50_000).astype(str), "/left")
    write_gallery("gallery.npz", codes[2:], "g", eye=labels)
    write_gallery("probes.npz", codes[:2], "p", eye=np.array(["31416/L", "nobody/L"]))
    assert [row["mated"] for row in table(sh("iris-match gallery.npz probes.npz --top 1"))] == ["1", "0"]
    with Path("gallery.npz").open("r+b") as file:
        file.seek(-40_000_000, 2)
        file.write(b"damage")
    assert "damaged" in sh("iris-match gallery.npz probes.npz --top 1", 1).stderr


def test_every_processor_counts_alike_and_the_compiled_loops_are_kept(here):
    """Without features, the loops take the way that AVX2 takes."""
    line = "XDG_CACHE_HOME=$PWD/cache NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= "
    line += "PYTHONPROFILEIMPORTTIME=1 iris-match codes.npz"
    first, second = here(line), here(line)
    kept = next(Path("cache/iristools/loops").iterdir())
    kept.write_bytes(kept.read_bytes()[:-100] + bytes(100))
    assert first.stdout == second.stdout == here(line).stdout == Path("scores.csv").read_text()
    assert " numba\n" in first.stderr and " numba\n" not in second.stderr


def test_names_stay_text(here):
    for name in ("=1+1.png", "-x, 'y\" ü.png"):
        shutil.copy("raw/001/L/01.png", f"raw/001/L/{name}")
    here("iris-prep raw -o found; iris-normalize found | iris-encode --method loggabor -o new.npz")
    here("iris-prep raw/001/L | iris-normalize -o top; iris-encode top --like new.npz | iris-match > top.csv")
    assert "'=1+1.png" in {row["path"] for row in table("top")} & {row["reference"] for row in table("top.csv")}
    assert len(table(here("iris-encode top --like new.npz | iris-match --pairs top.csv"))) == 10
    assert json.loads(here("iris-match new.npz | iris-eer --json").stdout)["genuine"] == 15 + 10
