"""iris-fuse: the frames of each sequence to one picture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from iristools.api.methods import make_fusion
from iristools.commands.devices import placement
from iristools.errors import IrisError
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.tables import Row
from iristools.fusion.method import Fusion, batches
from iristools.geometry import Shape
from iristools.registry import FUSION, Settings
from iristools.runtime.loop import UNREADABLE, Outcome, attempt, gathered, pack, publish, sharded
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run


@dataclass(frozen=True)
class Batch:
    """Some frames of a sequence, merged. Without `merged`, none was usable, and the row says why."""

    row: Row
    merged: Any = None
    shape: Shape | None = None  # of the strips
    tried: bool = False
    fused: Sample | None = None  # packed, if these were all the frames


def fuse(inputs: Sequence[Path], run: Run, *, method: str | None, model: Path | None, settings: Settings) -> None:
    fusion = make_fusion(name := method or FUSION.default, model, settings, placement(run))
    publish(fused(sharded(open_samples(inputs, "strips"), run), name, fusion, settings, run), run)


def fused(source: SampleSet, name: str, fusion: Fusion, settings: Settings, run: Run) -> SampleSet:
    model = getattr(fusion, "model", None)
    header = source.header.after("iris-fuse", {"method": name, "model": model and model.digest, **settings})
    results = parallel_map(partial(_merged, fusion, run), _tasks(source.samples), run, chunk=2)
    return gathered(_sequences(results, fusion, run), replace(source, count=None), header, run)


def _tasks(samples: Iterable[Sample]) -> Iterator[tuple[list[Sample], bool]]:
    """Batches of frames, each with whether it is its whole sequence."""
    done = set()
    for sequence, frames in groupby(samples, lambda sample: sample.sequence):
        if sequence in done:
            raise IrisError(f"{sequence}: its frames do not come together; put them into one set")
        done.add(sequence)
        parts = batches(frames)
        first, second = next(parts), next(parts, None)
        yield first, second is None
        if second:
            yield second, False
            yield from ((part, False) for part in parts)


def _merged(fusion: Fusion, run: Run, task: tuple[list[Sample], bool]) -> Batch:
    outcomes = [attempt(lambda frame: Outcome(frame, frame.strip()), frame) for frame in task[0]]
    for outcome in outcomes:
        if outcome.tried and outcome.sample.row.get("reason", "").startswith(UNREADABLE) and not run.skip_unreadable:
            raise IrisError(f"{outcome.sample.key}: {outcome.sample.row['reason']}; pass --skip-unreadable")
    singles = (Batch(o.sample.row, o.value, o.value and o.value.image.shape, o.tried) for o in outcomes)
    batch = reduce(_joined, map(_as_sequence, singles))
    if frames := [outcome.value for outcome in outcomes if outcome.value]:
        batch = replace(batch, merged=fusion.merge(frames))
    return Batch(batch.row, tried=batch.tried, fused=_finished(batch, fusion, run)) if task[1] else batch


def _as_sequence(frame: Batch) -> Batch:
    row = frame.row
    counted = (
        {"frames": row.get("frames") or "1", "image": ""} if frame.shape and row["path"] != row["sequence"] else {}
    )
    return replace(frame, row=row | counted | {"path": row["sequence"]})


def _joined(first: Batch, second: Batch) -> Batch:
    """The row and the shape of two batches together. A column goes on if the usable frames agree on it."""
    sequence = first.row["sequence"]
    usable = [batch for batch in (first, second) if batch.shape]
    rows = [b.row for b in usable or [b for b in (first, second) if b.row["status"] == "failed"] or (first, second)]
    if len({row.get("eye") for row in rows}) > 1:
        raise IrisError(f"{sequence}: its frames have different eyes; correct the labels")
    if len({batch.shape for batch in usable}) > 1:
        raise IrisError(f"{sequence}: its strips differ in size; run iris-normalize with one --shape")
    row = {name: text if text == rows[-1].get(name) else "" for name, text in rows[0].items()}
    row["capture"] = " ".join(dict.fromkeys(f"{first.row.get('capture', '')} {second.row.get('capture', '')}".split()))
    if len(usable) == 2:
        row["native_r"] = max((r.get("native_r", "") for r in rows), key=lambda text: float(text or "inf"))
        row |= {"frames": str(sum(int(r.get("frames") or 1) for r in rows)), "image": ""}
    return Batch(row, None, usable[0].shape if usable else None, first.tried or second.tried)


def _finished(batch: Batch, fusion: Fusion, run: Run) -> Sample:
    if not batch.shape:
        return pack(Sample(batch.row | {"reason": batch.row.get("reason") or "no usable frame"}), run)
    return pack(Sample(batch.row).holding(fusion.finish(batch.merged)), run)


def _sequences(results: Iterable[Batch], fusion: Fusion, run: Run) -> Iterator[Outcome]:
    for _, group in groupby(results, lambda batch: batch.row["sequence"]):
        whole, pool = Batch({}), list[Any]()
        for batch in group:
            whole = _joined(whole, batch) if whole.row else batch
            pool = fusion.holding(pool, batch.merged) if batch.shape else pool
        if not whole.fused:
            whole = replace(whole, merged=fusion.pool(pool) if pool[1:] else pool and pool[0])
        yield Outcome(whole.fused or _finished(whole, fusion, run), tried=whole.tried)
