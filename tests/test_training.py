import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import contents, table

from iristools.commands import train
from iristools.files.models import load_model
from iristools.runtime.run import Run
from iristools.training import code, net, sae, schedule
from iristools.training.examples import Example
from iristools.training.loop import Trainer
from iristools.training.networks.exchange import build, export, restore


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("iristools.training.loop.VALIDATION_BATCHES", 1)
    monkeypatch.setattr("iristools.training.segmenter.SegmenterTask.batch", 16)
    monkeypatch.setattr(code.CodeTask, "batch", 16)
    monkeypatch.setattr("iristools.training.fuser.FuserTask.batch", 16)
    monkeypatch.setattr(sae.AutoEncoderTask, "batch", 64)
    monkeypatch.setitem(net.BATCHES, 4, 8)
    monkeypatch.setitem(
        sae.AutoEncoderTask.parts, "x2", {"architecture": "AutoEncoder", "arguments": {"widths": [99, 60, 70, 60]}}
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
def test_training_lowers_the_validation_loss(here, caplog, task, part, steps):
    caplog.set_level("INFO", "iristools")
    kept = trained(task, steps, part).parts[part]
    before, after = map(float, re.search(r"(\S+) before, (\S+) after", caplog.text).groups())
    assert kept["validation"] == after < before


def test_a_stopped_run_resumes_to_the_same_bytes(here, monkeypatch):
    trained("srcnn", 4, "x2", "x4", output="whole.npz")
    monkeypatch.setattr(schedule, "CHECKPOINT_SECONDS", 0)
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
    assert len(taken) == 11 and Path("model.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert not Path("model.npz.checkpoint").exists()


def test_fine_tuning_keeps_a_network_that_it_cannot_better(here, monkeypatch):
    monkeypatch.setattr("iristools.training.srcnn.SrcnnTask.learning_rate", 1)
    tuned, shipped = trained("srcnn", 5, "x2", fine_tune=True), load_model(None, "srcnn")
    for ours, theirs in zip(*(restore(model, "x2").parameters() for model in (tuned, shipped)), strict=True):
        assert torch.equal(ours, theirs)


def test_a_time_budget_covers_loading_validation_and_every_part(here, monkeypatch):
    """On a clock that each batch moves on by a second."""
    clock, loss = [0.0], code.CodeTask._batch

    def slow(*arguments, **options):
        clock[0] += 1
        return loss(*arguments, **options)

    monkeypatch.setattr(code.CodeTask, "_batch", slow)
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monkeypatch.setattr("iristools.training.loop.VALIDATION_BATCHES", 12)
    here("iris-synth --eyes 8 --captures 2 -o more")
    plan = train.Plan("code", ("r7", "r13"), 1, None, 0.1, 0)
    train.train([Path("more")], plan, Run(Path("model.npz"), jobs=1), fine_tune=True, started=-20)
    assert 25 <= clock[0] <= 44


def test_a_code_that_was_trained_on_few_eyes_refuses_fmr(sh):
    sh("iris-synth --eyes 10 --captures 2 -o eyes; iris-normalize eyes -o strips")
    trained("code", 2, "r106", "judge", output="parts.npz")
    assert "lacks r7, r13, r26" in sh("iris-encode strips --model parts.npz -o x.npz", 1).stderr
    sh("iris-train code --fine-tune --init parts.npz --join -o model.npz")
    sh("iris-encode strips --model model.npz -o a.npz")
    assert "calibrated" in sh("iris-match a.npz --fmr 1e-4", 1).stderr
    assert "--model" in sh("iris-encode strips --like a.npz -o x.npz", 1).stderr


def test_calibrating_on_few_eyes_only_makes_the_threshold_stricter(here):
    tuned, shipped = (
        m.parts["r106"]["calibration"] for m in (trained("code", 0, "r106", fine_tune=True), load_model(None, "code"))
    )
    for deviate in (2.4, 3.7, 5):
        ours, theirs = (line["offset"] + 0.01 * deviate / line["gain"] for line in (tuned, shipped))
        assert ours >= theirs - 1e-4
    assert len(table(here("iris-encode strips --model model.npz | iris-match --fmr 1e-4"))) == 153


def test_a_trained_fuser_is_used_by_iris_fuse(sh):
    sh("iris-synth --eyes 8 --captures 2 -o eyes")
    assert trained("fuser", 3).parts["fuser"]["steps"] <= 3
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
    training, validation = ({example.subject for example in share} for share in schedule.by_subject(examples, 0.1))
    assert not training & validation and len(training | validation) == 200 and 10 < len(validation) < 30


def test_a_network_survives_onnx():
    from iristools.model import Model

    part = code.CodeTask.parts["r7"]
    network, strip = build(part).eval(), torch.rand(1, 2, 32, 256)
    model = Model("code", {"r7": export(network)}, {"r7": part})
    with torch.no_grad():
        np.testing.assert_allclose(model.run("r7", strip[0].numpy()), network(strip)[0], atol=1e-5)
        assert torch.equal(restore(model, "r7")(strip), network(strip))
