"""Training a model: its subjects split, and the budget shared out among its networks."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from iristools.errors import IrisError
from iristools.model import INT8, Model
from iristools.runtime.run import log, progress
from iristools.training.checkpoint import Checkpoint
from iristools.training.examples import Example, TrainingSet
from iristools.training.loop import VALIDATION_SHARE, Budget, Trainer
from iristools.training.networks.exchange import build, export, restore
from iristools.training.networks.quantizing import quantized
from iristools.training.task import Split, TrainingTask

CHECKPOINT_SECONDS = 60
RANGE_BATCHES, RANGE_SAMPLES = 8, 16  # from which the ranges of an 8-bit twin are taken, and how many of each


@dataclass(frozen=True)
class Plan:
    """The options of iris-train that affect its result."""

    task: str
    parts: tuple[str, ...]
    minutes: float
    steps: int | None
    validation: float
    seed: int


def held_out(examples: Sequence[Example], kind: type[TrainingTask], plan: Plan, device: str, threads: int) -> Split:
    """The examples on the device. Without a step, no subject is learnt, and so all of them can measure."""
    torch.set_num_threads(threads)
    shares = [examples] if plan.steps == 0 else by_subject(examples, plan.validation)
    sets = [TrainingSet(share, device, kind.least_side) for share in shares]
    return Split(sets[0], sets[-1])


def train_networks(
    model: Model, kind: type[TrainingTask], data: Split, plan: Plan, checkpoint: Checkpoint, deadline: float
) -> Model:
    """The model with the plan's networks trained. A plan in minutes ends by the monotonic time `deadline`."""
    finished = checkpoint.finished
    if finished.parts or checkpoint.state:
        log.info("resuming from %s", checkpoint.path)
    named = plan.parts or tuple(model.parts) or kind.default_parts or tuple(kind.parts)
    parts = [part for part in named if part not in finished.parts]
    deadline -= 60 * plan.minutes * len(finished.parts) / len(named)  # a resumed run has had that time
    for index, part in enumerate(parts):
        torch.manual_seed(plan.seed)
        earlier = model.parts.get(part)
        task = kind(part, restore(model, part) if earlier else build(kind.parts[part]), data.training.device)
        if not earlier:
            task.start()
        seconds = (deadline - time.monotonic()) / (len(parts) - index)
        budget = Budget(plan.steps, (1 - kind.calibration_share - 2 * VALIDATION_SHARE) * seconds)
        trainer = Trainer(task, budget, plan.seed, fine_tuning=bool(earlier))
        _spend(trainer, data, checkpoint)
        steps = trainer.progress.best_steps
        about = (earlier or kind.parts[part]) | {"validation": round(trainer.progress.best_loss, 4)}
        about["steps"] = about.get("steps", 0) + steps
        if steps or not earlier or plan.steps == 0:
            task.changed = bool(steps or not earlier)
            seconds = kind.calibration_share * seconds if plan.steps is None else math.inf
            about |= task.calibration(trainer.forward, data, about, seconds)
        finished.parts[part] = about
        until = deadline if plan.steps is None else math.inf
        inputs = _typical_inputs(trainer, data.training, until) if kind.quantized else []
        finished.arrays[part] = export(trainer.network.to("cpu", memory_format=torch.contiguous_format))
        if inputs and (steps or part + INT8 not in model.arrays):
            finished.arrays[part + INT8] = quantized(finished.arrays[part], inputs)
        checkpoint.save({})
    return replace(model, arrays=model.arrays | finished.arrays, parts=model.parts | finished.parts)


@torch.no_grad()
def _typical_inputs(trainer: Trainer, examples: TrainingSet, deadline: float) -> list[np.ndarray]:
    inputs: list[np.ndarray] = []

    def forward(batch: torch.Tensor) -> torch.Tensor:
        inputs.extend(batch[:: max(len(batch) // RANGE_SAMPLES, 1), None].float().cpu().numpy())
        return trainer.forward(batch)

    torch.manual_seed(0)
    for _ in range(RANGE_BATCHES):
        trainer.task.loss(forward, examples, 1)
        if time.monotonic() > deadline:
            break
    return inputs


def _spend(trainer: Trainer, data: Split, checkpoint: Checkpoint) -> None:
    if checkpoint.state:
        trainer.resume(checkpoint.state)
    task, state, saved = trainer.task, trainer.progress, time.monotonic()
    for loss in progress(trainer.train(data), trainer.budget.steps, "steps"):
        if loss is not None:
            log.debug("%s, step %d: validation %s %.4f", task.part, state.steps, task.measure, loss)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            checkpoint.save(trainer.state())
            saved = time.monotonic()
    kept = f"kept step {state.best_steps} of {state.steps}"
    log.info(
        "%s: validation %s %.4f before, %.4f after; %s",
        task.part,
        task.measure,
        state.first_loss,
        state.best_loss,
        kept,
    )


def by_subject(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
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
