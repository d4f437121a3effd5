"""iris-train: sample sets to a model."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from iristools.errors import IrisError, OptionError
from iristools.files.archive import Archive, write_archive
from iristools.files.header import Header
from iristools.files.models import checked_device, load_model, save_model
from iristools.files.output import is_stream, published
from iristools.files.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.sources import STDIN
from iristools.model import Model
from iristools.networks.exchange import build, export, restore
from iristools.resize import resize_mask
from iristools.steps.cores import core_count
from iristools.steps.driver import Outcome, process
from iristools.steps.run import Run, log, progress
from iristools.training import TASKS
from iristools.training.bank import Bank, Example
from iristools.training.course import Course
from iristools.training.loop import Budget, Trainer

CHECKPOINT_SECONDS = 60
FINE_TUNING = 0.3  # of the learning rate, for a network that is already trained


@dataclass(frozen=True)
class Plan:
    task: str
    parts: tuple[str, ...]
    minutes: float
    steps: int | None
    validation: float
    seed: int


def train(
    inputs: Sequence[Path],
    plan: Plan,
    run: Run,
    *,
    init: Sequence[Path],
    fine_tune: bool,
    negatives: Sequence[Path],
) -> None:
    module = import_module(TASKS[plan.task])
    kind = getattr(module, "Course", Course)
    if unknown := set(plan.parts) - set(getattr(kind, "parts", ())):
        raise OptionError(
            f"{plan.task} has no part {unknown.pop()}; it has {', '.join(getattr(kind, 'parts', ['none']))}"
        )
    starts = [load_model(path, plan.task) for path in (*([None] if fine_tune else []), *init)]
    model = replace(_joined(plan.task, starts), device=checked_device(run.device))
    with published(run.output, "a model", inputs=run.reads) as file:
        sets = [(path, kind.kinds) for path in inputs or [STDIN]] + [(path, ("images",)) for path in negatives]
        examples = [e for source, set_ in enumerate(sets) for e in _examples(*set_, source, kind, run)]
        data = hashlib.sha256("".join(example.capture for example in examples).encode()).hexdigest()[:16]
        options = vars(plan) | {
            "init": [start.digest for start in starts],
            "images": len(examples),
            "data": data,
        }
        header = Header("model").after("iris-train", options)
        checkpoint = None if not run.output or is_stream(run.output) else Path(f"{run.output}.checkpoint")
        if kind is Course:
            model = replace(model, arrays=module.fit(examples, plan.seed))
        else:
            torch.set_num_threads(run.jobs or core_count())
            model = _train_networks(model, kind, examples, plan, Checkpoint(checkpoint, header))
        save_model(file, model, header)
    if checkpoint and kind is not Course:
        checkpoint.unlink(missing_ok=True)


def join(task: str, init: Sequence[Path], run: Run, *, fine_tune: bool) -> None:
    """Write the networks of several models as one. Of two with the same name, the later wins."""
    starts = [load_model(path, task) for path in (*([None] if fine_tune else []), *init)]
    header = Header("model").after("iris-train", {"task": task, "init": [start.digest for start in starts]})
    with published(run.output, "a model", inputs=run.reads) as file:
        save_model(file, _joined(task, starts), header)


def _joined(task: str, models: Sequence[Model]) -> Model:
    arrays = {name: array for model in models for name, array in model.arrays.items()}
    return Model(task, arrays, {name: part for model in models for name, part in model.parts.items()})


class Checkpoint:
    """The finished networks and the state of the one in training, for the same command to go on from."""

    def __init__(self, path: Path | None, header: Header) -> None:
        self.path, self.header = path, header
        self.finished = Model("", {}, {})
        self.state: dict[str, np.ndarray] = {}
        if path and path.exists():
            stored = Archive(path, path, "model")
            if stored.header.history != header.history:
                raise IrisError(f"{path}: left by a run with other data or options; remove it to start afresh")
            parts = stored.header.details["parts"]
            self.finished = Model("", {part: stored[part] for part in parts}, parts)
            self.state = {name: stored[name] for name in stored if name not in parts}
            log.info("resuming from %s", path)

    def save(self, state: dict[str, np.ndarray]) -> None:
        self.state = state
        if self.path:
            with published(self.path, "a model") as file:
                header = replace(self.header, details={"task": "resuming", "parts": self.finished.parts})
                write_archive(file, header, self.finished.arrays | state)


def _train_networks(
    model: Model, kind: type[Course], examples: Sequence[Example], plan: Plan, checkpoint: Checkpoint
) -> Model:
    parts = plan.parts or tuple(model.parts) or kind.default_parts or tuple(kind.parts)
    banks = [Bank(share, model.device, kind.least_side) for share in _split(examples, plan.validation)]
    finished = checkpoint.finished
    for part in (part for part in parts if part not in finished.parts):
        torch.manual_seed(plan.seed)
        trained = part in model.parts
        course = kind(part, restore(model, part) if trained else build(kind.parts[part]), model.device)
        budget = Budget(plan.steps, 60 * plan.minutes / len(parts))
        trainer = Trainer(course, budget, plan.seed, pace=FINE_TUNING if trained else 1)
        findings = _train_part(trainer, banks[0], banks[1], checkpoint)
        earlier = model.parts.get(part, kind.parts[part])
        finished.parts[part] = earlier | findings | {"steps": earlier.get("steps", 0) + trainer.steps}
        finished.arrays[part] = export(trainer.network.to("cpu", memory_format=torch.contiguous_format))
        checkpoint.save({})
    return replace(model, arrays=model.arrays | finished.arrays, parts=model.parts | finished.parts)


def _train_part(trainer: Trainer, training: Bank, validation: Bank, checkpoint: Checkpoint) -> dict[str, Any]:
    def report() -> float:
        loss, course = trainer.validate(validation), trainer.course
        log.info("%s, step %d: validation %s %.4f", course.part, trainer.steps, course.measure, loss)
        return loss

    if checkpoint.state:
        trainer.resume(checkpoint.state)
    report()
    saved = time.monotonic()
    for _ in progress(trainer.train(training), trainer.budget.steps, "steps"):
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            report()
            checkpoint.save(trainer.state())
            saved = time.monotonic()
    return {"validation": round(report(), 4)} | trainer.course.findings(trainer.forward, training, validation)


def _examples(path: Path, kinds: Sequence[str], source: int, kind: type[Course], run: Run) -> list[Example]:
    loading = replace(run, device="cpu")
    outcomes = process(open_samples([path], *kinds), partial(_example, kind, source), loading)
    examples = [outcome.value for outcome in outcomes if outcome.value]
    if not examples:
        raise IrisError(f"{path}: no usable sample in it")
    return examples


def _example(kind: type[Course], source: int, sample: Sample) -> Outcome:
    row = sample.row
    about = row.get("eye", ""), row.get("subject") or sample.sequence, row["capture"], source
    if sample.geometry is None:
        image = sample.pixels()
        example = Example(image, np.zeros(image.shape, bool), None, 0, *about)
    else:
        eye = sample.eye()
        example = Example(eye.image, resize_mask(eye.mask, eye.image.shape), eye.geometry, sample.native_r, *about)
    return Outcome(sample, kind.prepare(example))


def _split(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Training and validation examples, with no subject in both. The choice does not depend on the seed."""
    subjects = {example.subject for example in examples}
    if len(subjects) < 2:
        raise IrisError("validation needs a second subject; give more, or label them with iris-prep --labels")

    def rank(subject: str) -> float:
        return int(hashlib.sha256(subject.encode()).hexdigest()[:8], 16) / (1 << 32)

    ranked = sorted(subjects, key=rank)
    count = sum(rank(subject) < share for subject in ranked)
    held_out = set(ranked[: min(max(count, 2), math.floor(len(ranked) / 2))])
    return [e for e in examples if e.subject not in held_out], [e for e in examples if e.subject in held_out]
