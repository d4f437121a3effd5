"""A user's own encoder, codes, strips, scores and masks in our protocol."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import blocks, table
from PIL import Image
from scipy.spatial.distance import cosine

import iristools as it
from iristools.files.models import load_model
from iristools.segmentation.from_mask import boundaries_of
from iristools.synth.render import synthesize


class Edges(torch.nn.Module):
    def __init__(self, flat):
        super().__init__()
        self.flat = flat

    def forward(self, strip):
        edges = strip - strip.roll(4, 3)
        return edges.flatten(1) if self.flat else edges


def distances(done):
    return [float(row["distance"]) for row in table(done)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("flat", [False, True])
def test_a_network_and_its_codes_as_arrays_give_the_same_scores(here, flat):
    torch.onnx.export(Edges(flat), (torch.rand(1, 1, 64, 512),), "mine.onnx", dynamo=False)
    keys = [row["path"] for row in table("strips")]
    strips, masks = (np.array([Image.open(f"strips/{kind}/{key}") for key in keys]) for kind in ("images", "masks"))
    codes = Edges(flat)(torch.tensor(strips[:, None] / np.float32(255))).numpy()
    np.savez("arrays.npz", path=keys, code=codes, **({} if flat else {"mask": masks}))
    here("iris-encode strips --model mine.onnx -o a.npz; iris-encode arrays.npz | iris-match -o scores.csv")
    ours = distances(here("iris-match a.npz"))
    assert ours == pytest.approx(distances("scores.csv"), abs=2e-6)
    templates = (
        it.Template.from_code(code, None if flat else mask) for code, mask in zip(codes[:2], masks, strict=False)
    )
    assert it.compare(*templates).distance == pytest.approx(ours[0], abs=2e-6)
    if flat:
        done = here(f"cp arrays.npz computed.npz; cp -r eyes/masks my-masks; {blocks('recipes.md', 'sh', 'Bring')}")
        assert done.stdout.count("EER") >= 1 and float(done.stdout.rsplit(",", 1)[1]) > 0.85
        assert ours[0] == pytest.approx(cosine(*codes[:2]), abs=2e-6)
        assert "does not apply" in here("iris-match a.npz --max-rotation 5", 2).stderr
    else:
        assert json.loads(here("iris-eer scores.csv --json").stdout)["eer"] < 0.06
        assert len(table(here("iris-match a.npz raw/001/L/01.png --model mine.onnx --top 1"))) == 1


@pytest.mark.parametrize(
    "arrays",
    [{"code": np.ones((2, 8))}, {"path": ["a", "b"], "code": np.ones((3, 8))}, {"path": ["a"], "code": [[np.nan, 1]]}],
)
def test_bad_arrays_are_named(sh, arrays):
    np.savez("arrays.npz", **arrays)
    assert "arrays.npz" in sh("iris-encode arrays.npz -o codes.npz", 1).stderr and not Path("codes.npz").exists()


def test_strips_from_elsewhere(here):
    done = here("iris-prep strips/images --strips --masks strips/masks | iris-encode --like codes.npz | iris-match")
    assert done.stdout == Path("scores.csv").read_text()


def test_a_table_with_just_names_and_a_score(here):
    rows = [f"{row['probe']},{row['reference']},{1 - float(row['distance'])}" for row in table("scores.csv")]
    Path("mine.csv").write_text("\n".join(["Probe,Reference,Score", *rows, ""]))
    ours, theirs = json.loads(here("iris-eer scores.csv mine.csv --json").stdout)
    assert [ours[key] for key in ("eer", "genuine", "rank1")] == [theirs[key] for key in ("eer", "genuine", "rank1")]


@pytest.mark.parametrize("identity", range(8))
@pytest.mark.parametrize("with_pupil", [False, True])
def test_boundaries_are_fitted_to_a_mask(identity, with_pupil):
    eye = synthesize(identity, 0, varied=not with_pupil)
    mask = eye.mask | (eye.geometry.pupil.covers(eye.mask.shape) & with_pupil)
    found = boundaries_of(mask, eye.image if with_pupil else 0 * eye.image, load_model(None, "segmenter"))
    for ours, truth in ((found.pupil, eye.geometry.pupil), (found.iris, eye.geometry.iris)):
        assert np.hypot(ours.x - truth.x, ours.y - truth.y) + abs(ours.r - truth.r) < 0.15 * eye.geometry.iris.r


def test_masks_against_a_reference(here):
    here("iris-prep raw/001 -o found; iris-prep raw/001 --masks eyes/masks -o given")
    assert {row["iou"] for row in table(here("iris-quality given --reference eyes/masks/001 --measures iou"))} == {"1"}
    ours, truth = (np.asarray(Image.open(path)) for path in ("found/masks/L/01.png", "eyes/masks/001/L/01.png"))
    iou = float(table(here("iris-quality found --reference given --measures iou"))[0]["iou"])
    assert iou == pytest.approx((ours & truth).sum() / (ours | truth).sum(), abs=1e-5)
