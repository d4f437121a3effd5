"""iris-train: sample sets to a model."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from iristools.errors import IrisError, OptionError
from iristools.files.header import Header
from iristools.files.models import load_model, save_model
from iristools.files.output.publishing import is_stream, published
from iristools.files.samples.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.sources import STDIN
from iristools.gpu.networks import checked
from iristools.model import INT8, Model
from iristools.registry import TRAINING
from iristools.resize import resize_mask
from iristools.runtime.cores import core_count
from iristools.runtime.loop import Outcome, process
from iristools.runtime.run import Run
from iristools.training.checkpoint import Checkpoint
from iristools.training.examples import Example
from iristools.training.schedule import Plan, held_out, train_networks
from iristools.training.task import TrainingTask


def has_networks(task: str) -> bool:
    return isinstance(TRAINING[task].load(), type)


def train(
    inputs: Sequence[Path],
    plan: Plan,
    run: Run,
    *,
    init: Sequence[Path] = (),
    fine_tune: bool = False,
    negatives: Sequence[Path] = (),
    started: float | None = None,
) -> None:
    """`started` is the monotonic time from which the plan's minutes count."""
    deadline = (started or time.monotonic()) + 60 * plan.minutes
    kind = TRAINING[plan.task].load() if has_networks(plan.task) else TrainingTask
    if unknown := set(plan.parts) - set(kind.parts):
        raise OptionError(f"{plan.task} has no part {unknown.pop()}; it has {', '.join(kind.parts) or 'none'}")
    starts = [load_model(path, plan.task) for path in (*([None] if fine_tune else []), *init)]
    model, device = _joined(plan.task, starts), checked(run.device)
    with published(run.output, "a model", inputs=run.reads) as file:
        sets = [(path, kind.kinds) for path in inputs or [STDIN]] + [(path, ("images",)) for path in negatives]
        examples = _with_cameras([_examples(*set_, source, kind, run) for source, set_ in enumerate(sets)])
        captures = hashlib.sha256("".join(example.capture for example in examples).encode()).hexdigest()[:16]
        options = vars(plan) | {"init": [start.digest for start in starts], "images": len(examples), "data": captures}
        header = Header("model").after("iris-train", options)
        checkpoint = None if not run.output or is_stream(run.output) else Path(f"{run.output}.checkpoint")
        if kind is TrainingTask:
            model = replace(model, arrays=TRAINING[plan.task].load()(examples, plan.seed))
        else:
            data = held_out(examples, kind, plan, device, run.jobs or core_count())
            model = train_networks(model, kind, data, plan, Checkpoint(checkpoint, header), deadline)
        save_model(file, model, header)
    if checkpoint and kind is not TrainingTask:
        checkpoint.unlink(missing_ok=True)


def join(task: str, init: Sequence[Path], run: Run, *, fine_tune: bool) -> None:
    """Write the networks of several models as one."""
    starts = [load_model(path, task) for path in (*([None] if fine_tune else []), *init)]
    header = Header("model").after("iris-train", {"task": task, "init": [start.digest for start in starts]})
    with published(run.output, "a model", inputs=run.reads) as file:
        save_model(file, _joined(task, starts), header)


def _joined(task: str, models: Sequence[Model]) -> Model:
    """Of two networks with one name the later wins, unless it is still the first model's."""
    joined = Model(task, {}, {})
    for model in models:
        first = models[0]
        for name in (name for name in model.arrays if not name.endswith(INT8)):
            twins = name, name + INT8
            alike = all(np.array_equal(model.arrays.get(n, ()), first.arrays.get(n, ())) for n in twins)
            if model is first or not alike or model.parts.get(name) != first.parts.get(name):
                joined.arrays.pop(name + INT8, None)
                joined.arrays.update({n: model.arrays[n] for n in twins if n in model.arrays})
                joined.parts.update({name: model.parts[name]} if name in model.parts else {})
    return joined


def _examples(path: Path, kinds: Sequence[str], source: int, kind: type[TrainingTask], run: Run) -> list[Example]:
    loading = replace(run, device="cpu")
    outcomes = process(open_samples([path], *kinds), partial(_example, kind, source), loading)
    examples = [outcome.value for outcome in outcomes if outcome.value]
    if not examples:
        raise IrisError(f"{path}: no usable sample in it")
    return examples


def _with_cameras(sets: Sequence[Sequence[Example]]) -> list[Example]:
    """Each input is a camera with eyes of its own, unless it shares a capture with an earlier one."""
    cameras: dict[str, int] = {}
    examples = []
    for source, items in enumerate(sets):
        camera = min(cameras.get(example.capture, source) for example in items)
        cameras |= dict.fromkeys((example.capture for example in items), camera)
        examples += [replace(example, camera=camera) for example in items]
    return examples


def _example(kind: type[TrainingTask], source: int, sample: Sample) -> Outcome:
    row = sample.row
    about = row.get("eye", ""), row.get("subject") or sample.sequence, row["capture"], source
    if sample.geometry is None:
        image = sample.pixels()
        example = Example(image, np.zeros(image.shape, bool), None, 0, *about)
    else:
        eye = sample.eye()
        example = Example(eye.image, resize_mask(eye.mask, eye.image.shape), eye.geometry, sample.native_r, *about)
    return Outcome(sample, kind.prepare(example))
