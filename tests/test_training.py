import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import contents, table

from iristools.files.models import load_model
from iristools.geometry import Circle, Geometry
from iristools.networks.exchange import build, export, restore
from iristools.resize import resize
from iristools.steps import train
from iristools.steps.run import Run
from iristools.superres.context import Context
from iristools.superres.net import enlarge
from iristools.synth.render import synthesize
from iristools.training import camera, code, net, sae
from iristools.training.bank import Example
from iristools.training.loop import Trainer


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("iristools.training.loop.VALIDATION_BATCHES", 1)
    monkeypatch.setattr("iristools.training.segmenter.Course.batch", 16)
    monkeypatch.setattr(code.Course, "batch", 16)
    monkeypatch.setattr("iristools.training.fuser.Course.batch", 16)
    monkeypatch.setattr(sae.Course, "batch", 64)
    monkeypatch.setitem(net.BATCHES, 4, 8)
    monkeypatch.setitem(
        sae.Course.parts, "x2", {"architecture": "AutoEncoder", "arguments": {"widths": [99, 60, 70, 60]}}
    )


def trained(task, steps, *parts, source="eyes", output="model.npz", fine_tune=False):
    plan = train.Plan(task, parts, 0, steps, 0.1, 0)
    train.train([Path(source)], plan, Run(Path(output), jobs=1), init=[], fine_tune=fine_tune, negatives=[])
    return load_model(Path(output), task)


@pytest.mark.parametrize(
    ("task", "part", "steps"),
    [
        ("srcnn", "x4", 25),
        ("sae", "x2", 60),
        ("net", "x4", 30),
        ("segmenter", "locator", 25),
        ("segmenter", "outliner", 15),
    ],
)
def test_training_lowers_the_validation_loss(here, task, part, steps):
    before, after = (trained(task, count, part).parts[part]["validation"] for count in (0, steps))
    assert after < before


def test_a_stopped_run_resumes_to_the_same_bytes(here, monkeypatch):
    trained("srcnn", 4, "x2", "x4", output="whole.npz")
    monkeypatch.setattr(train, "CHECKPOINT_SECONDS", 0)
    original, taken = Trainer.train, []

    def counted(self, bank):
        for done in original(self, bank):
            taken.append(done)
            if len(taken) == 7:
                raise KeyboardInterrupt
            yield done

    monkeypatch.setattr(Trainer, "train", counted)
    with pytest.raises(KeyboardInterrupt):
        trained("srcnn", 4, "x2", "x4")
    assert not Path("model.npz").exists()
    trained("srcnn", 4, "x2", "x4")
    assert len(taken) == 9 and Path("model.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert not Path("model.npz.checkpoint").exists()


def test_a_fine_tuned_code_is_another_encoder(sh):
    sh("iris-synth --eyes 8 --captures 2 -o eyes; iris-normalize eyes -o strips")
    tuned, shipped = trained("code", 2, "r106", "judge", fine_tune=True), load_model(None, "code")
    assert [np.array_equal(tuned.arrays[p], shipped.arrays[p]) for p in ("r7", "r106", "judge")] == [
        True,
        False,
        False,
    ]
    report = sh("iris-encode strips --model model.npz | tee tuned.npz | iris-match | iris-eer --json")
    assert json.loads(report.stdout)["eer"] < 0.05
    assert "--model" in sh("iris-encode strips --like tuned.npz -o x.npz", 1).stderr


def test_a_trained_fuser_is_used_by_iris_fuse(sh):
    sh("iris-synth --eyes 8 --captures 2 -o eyes")
    assert trained("fuser", 3).parts["fuser"]["steps"] == 3
    sh("iris-synth --eyes 4 --captures 2 --frames 3 --seed 9 | iris-normalize -o strips")
    sh("iris-fuse strips --model model.npz -o mine; iris-fuse strips -o shipped")
    assert contents("mine/images") != contents("shipped/images")
    assert json.loads(sh("iris-encode mine | iris-match | iris-eer --json").stdout)["eer"] < 0.15


def test_the_commands_train_what_does_not_ship(here):
    here("iris-prep raw --align -o aligned; iris-train pca aligned -o pca.npz; iris-train gmm eyes -o gmm.npz")
    here("iris-train srcnn eyes --fine-tune --part x2 --minutes 0.005 -o x2.npz")
    here("iris-train srcnn --init x2.npz --join > s.npz")
    line = "iris-downscale aligned --size 29 | iris-sr {} | iris-quality --reference aligned --measures psnr --mean"
    bicubic, *others = (
        float(table(here(line.format(o)))[0]["psnr"]) for o in ("--method bicubic", "--model pca.npz", "--model s.npz")
    )
    assert min(others) > bicubic
    assert 0.1 < float(table(here("iris-quality strips --model gmm.npz --mean"))[0]["gq"]) < 1


def test_validation_shares_no_subject_with_training():
    examples = [Example(np.zeros(1), np.zeros(1), subject=str(index // 3)) for index in range(600)]
    training, validation = ({example.subject for example in share} for share in train._split(examples, 0.1))
    assert not training & validation and len(training | validation) == 200 and 10 < len(validation) < 30


def test_a_network_survives_onnx():
    from iristools.model import Model

    part = code.Course.parts["r7"]
    network, strip = build(part).eval(), torch.rand(1, 2, 32, 256)
    model = Model("code", {"r7": export(network)}, {"r7": part})
    with torch.no_grad():
        np.testing.assert_allclose(model.run("r7", strip[0].numpy()), network(strip)[0], atol=1e-5)
        assert torch.equal(restore(model, "r7")(strip), network(strip))


@pytest.mark.parametrize(("scale", "side"), [(2, 57), (2, 58), (8, 15)])
def test_training_and_inference_enlarge_alike(scale, side):
    model, small = load_model(None, "net"), resize(synthesize(0, 0).image, (side, side))
    context = Context(Geometry(Circle(7, 8, 3), Circle(7, 8, 6)), "bicubic")
    yes, pupil = torch.ones(1, 1, 1, 1, dtype=bool), torch.tensor([7.0, 8]).view(1, 2, 1, 1)
    with torch.no_grad():
        batch = net.restored(
            restore(model, f"x{scale}"),
            scale,
            torch.tensor(small / 255).float()[None, None],
            115,
            (yes, ~yes, yes),
            pupil,
            yes * 6.0,
        )
    np.testing.assert_allclose(255 * batch[0, 0].clamp(0, 1), enlarge(small, (115, 115), model, context), atol=0.6)


def test_simulated_jpeg_is_close_to_the_real_one(monkeypatch):
    import cv2

    image = synthesize(0, 0).image
    monkeypatch.setattr(camera, "uniform", lambda like, low, high: torch.full((1, 1, 1, 1), float(low)))
    ours = 255 * camera.compressed(torch.tensor(image / 255).float()[None, None], 1, 40)[0, 0].numpy()
    theirs = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)
    assert np.abs(ours - theirs).mean() < 0.2 * np.abs(ours - image).mean()
