"""Files as users save them give what clean ones do."""

import io
import shutil
import unicodedata
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from conftest import contents, table
from PIL import Image
from scipy.io import savemat

from iristools.files.foreign.annotations import Circles
from iristools.files.images import decode_image
from iristools.files.samples.columns import GEOMETRY
from iristools.files.samples.labels import automatic_labels

PIXELS = np.random.default_rng(0).integers(256, size=(24, 32), dtype=np.uint8)


def saved(picture, form, **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("form", "mode"),
    [(form, mode) for form in ("PNG", "BMP", "TIFF", "JPEG2000", "PPM") for mode in ("L", "RGB")]
    + [("PNG", "P"), ("BMP", "P"), ("PNG", "RGBA"), ("PNG", "LA"), ("TIFF", "RGBA")],
)
def test_formats_and_modes(form, mode):
    assert (decode_image(saved(Image.fromarray(PIXELS).convert(mode), form)) == PIXELS).all()


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize(
    ("suffix", "channels"), [(".png", 1), (".png", 3), (".tif", 1), (".tif", 3), (".pgm", 1), (".ppm", 3)]
)
def test_deep_images(bits, suffix, channels):
    for deep in (
        PIXELS.astype(np.uint16) << bits - 8,
        np.round(PIXELS * ((2**bits - 1) / 255)).astype(np.uint16),
    ):
        assert (decode_image(cv2.imencode(suffix, np.dstack([deep] * channels))[1].tobytes()) == PIXELS).all()


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF"])
def test_exif_rotation(form):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = decode_image(
        saved(Image.fromarray(np.rot90(PIXELS)), form, exif=exif, **{"quality": 100} if form == "JPEG" else {})
    )
    np.testing.assert_allclose(upright.astype(int), PIXELS, atol=2)


def test_names_links_and_litter(sh):
    Path("in/虹 彩/__MACOSX").mkdir(parents=True)
    for index, name in enumerate(("a.png", "a.bmp", "B.JPG")):
        Image.fromarray(PIXELS[index:]).save(f"in/虹 彩/{name}")
    for name in ("Thumbs.db", "._a.png", ".DS_Store", "__MACOSX/x.png", "notes.txt"):
        Path("in/虹 彩", name).write_text("litter")
    sh("ln -s '虹 彩/a.png' in/link.png; ln -s .. 'in/虹 彩/loop'; iris-downscale in --factor 1 -o out")
    heights = {row["path"]: len(decode_image(Path("out", row["image"]).read_bytes())) for row in table("out")}
    assert heights == {"link.png": 24, "虹 彩/B.JPG": 22, "虹 彩/a.bmp": 23, "虹 彩/a.png": 24}
    assert {row["psnr"] for row in table(sh("iris-quality out/images --reference in --measures psnr"))} == {"inf"}


@pytest.mark.parametrize(
    ("key", "eye", "subject"),
    [
        ("001_1_1.bmp", "001", "001"),
        ("001/L/S1001L01.jpg", "S1001L", "001"),
        ("S5000R00.jpg", "S5000R", "000"),
        ("014/06_R.bmp", "014/R", "014"),
        ("1/left/aeval1.bmp", "1/left", "1"),
        ("21/210104.bmp", "21/01", "21"),
        ("Img_7_1_1.jpg", "7", "7"),
        ("C12_S1_I1.tiff", "12", "12"),
        ("02463d1177.tiff", "", "02463"),
        ("anna/left/first.png", "anna/left", "anna"),
        ("first.png", "", ""),
    ],
)
def test_database_names(key, eye, subject):
    assert automatic_labels([key])[0] == [{"eye": eye, "subject": subject}]


def test_patterns_and_labels(here):
    here(r"iris-prep raw --pattern '(?P<subject>\d+)/(?P<side>[LR])/(?P<take>\d+)' --subjects 2 -o a")
    assert {(row["eye"], row["subject"]) for row in table("a")} == {("002/L", "002"), ("002/R", "002")}
    assert table("a")[0]["take"] == "01"
    Path("labels.csv").write_text("Path;Eye;Sequence\r\n.\\01.png;007;s\r\n02.png;=x;\r\n03.png;007;s\r\n", "utf-8-sig")
    here("iris-prep raw/001/L --labels labels.csv -o b")
    assert [(row["eye"], row["sequence"]) for row in table("b")] == [
        ("007", "s"),
        ("007", "s"),
        ("'=x", "02.png"),
    ]
    assert "no row for" in here("iris-prep raw --labels labels.csv -o c", 1).stderr
    assert "does not match" in here("iris-prep raw --pattern '(?P<eye>x)' -o c", 1).stderr


def test_circles_from_a_spreadsheet_and_masks_from_lids(here):
    header = ["path", *GEOMETRY, "upper_lid_x", "upper_lid_y", "upper_lid_r"]
    cells = ["01.png", "160.5", "140", "40", "160", "141.25", "100", "160", "400", "300"]
    Path("clean.csv").write_text(f"{','.join(header)}\n{','.join(cells)}\n")
    rows = [
        "My circles",
        "",
        "; ".join(header).upper(),
        "; ".join(cells).replace(".5", ",5").replace(".25", ",25"),
        ";;",
    ]
    Path("excel.csv").write_text("\r\n".join(rows), "utf-8-sig")
    here("for kind in clean excel; do iris-prep raw/001/L/01.png --circles $kind.csv -o $kind; done")
    assert table("excel") == table("clean") and contents("excel/masks") == contents("clean/masks")
    assert np.flatnonzero(cv2.imread("clean/masks/01.png", 0)[:, 160])[[0, -1]].tolist() == [100, 241]
    Path("excel.csv").write_text("\n".join(rows), "utf-16")
    assert "UTF-8" in here("iris-prep raw/001/L/01.png --circles excel.csv -o x", 1).stderr
    assert "no circles for 02.png" in here("iris-prep raw/001/L --circles clean.csv -o x", 1).stderr


def test_other_programs_circles(sh):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    lines = [
        " ".join(f"{x + r * np.cos(a)} {y - r * np.sin(a)} {a}" for a in angles)
        for x, y, r in ((50, 60, 20), (52, 61, 45))
    ]
    sh("mkdir -p osiris irisseg/{circles,lids}")
    Path("osiris/eye_para.txt").write_text("40\n40\n" + "\n".join(lines))
    Path("usit.log").write_text(
        "# Filename, inner.x, inner.y, inner.r, outer.x, outer.y, outer.r\nin/a/eye.jpg, 52, 61, 45, 50, 60, 20\n"
    )
    with h5py.File("irisseg/circles/eye.mat", "w") as file:
        file.update(CC_PUPIL=[[61], [51]], RADIO_PUPIL=[[20]], CC_SCLERA=[[62], [53]], RADIO_SCLERA=[[45]])
    savemat("irisseg/lids/eye_eyelids_circles.mat", {"upper_eyelid": [51, 201, 170], "lower_eyelid": [51, -99, 200]})
    for name in ("osiris", "usit.log", "irisseg"):
        found = Circles(Path(name)).find("a/eye.jpg")
        values = [[c.x, c.y, c.r] for c in (found.geometry.pupil, found.geometry.iris)]
        np.testing.assert_allclose(values, [[50, 60, 20], [52, 61, 45]], atol=1e-6)
    assert [(lid.x, lid.y, lid.r) for lid in found.lids] == [(50, 200, 170), (50, -100, 200)]


def test_own_masks(here):
    shutil.copytree("eyes/masks/001/L", "masks")
    cv2.imwrite("masks/01_mask.bmp", cv2.imread("masks/01.png", 0) // 255)
    Path("masks/01.png").unlink()
    here("iris-prep raw/001/L --masks masks -o out")
    assert contents("out/masks") == contents("eyes/masks/001/L")
    assert "proportions" in here("iris-prep raw --masks strips/masks -o x", 1).stderr
    assert "not unique" in here("iris-prep raw/001 --masks masks -o x", 1).stderr


@pytest.mark.parametrize(("stored", "edited"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_editor_may_recompose_the_accents_in_a_manifest(here, stored, edited):
    here(f"mkdir mine; cp -r raw/001/L mine/{unicodedata.normalize(stored, 'José')}; iris-prep mine -o found")
    here("iris-normalize found -o before")
    manifest = Path("found/manifest.csv")
    manifest.write_text(unicodedata.normalize(edited, manifest.read_text("utf-8")), "utf-8")
    here("iris-normalize found -o after")
    assert sorted(contents("after/images").values()) == sorted(contents("before/images").values())


def test_a_locale_that_cannot_spell_a_name_is_named_as_the_cause(here):
    here("mkdir mine; cp -r raw/001/L mine/José; iris-prep mine -o found")
    for line in ("iris-prep mine", "iris-normalize found"):
        assert "LC_ALL=C.UTF-8" in here(f"LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 {line} -o out", 1).stderr


def test_a_bad_score_is_shown_with_its_line(here):
    lines = Path("scores.csv").read_text().splitlines()
    cells = lines[40].split(",")
    lines[40] = ",".join([*cells[:4], "0.4x", *cells[5:]])
    Path("bad.csv").write_text("\n".join(lines))
    assert lines[40] in here("iris-eer bad.csv", 1).stderr
    Path("bad.txt").write_text("1 0.9\n-1 0.2\n-1 oops\n-1 0.1\n")
    assert "'-1 oops'" in here("iris-eer bad.txt", 1).stderr


def test_a_shard_is_not_written_in_a_form_that_would_pass_for_the_whole(here):
    assert "--shard" in here("iris-match codes.npz --format bob --shard 1/2", 2).stderr
