"""iris-fuse: the frames of each sequence to one picture."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from iristools.api.methods import make_enlarger, make_fusion
from iristools.commands.devices import placement
from iristools.commands.sr import Enlargement
from iristools.errors import IrisError
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.tables import Row
from iristools.fusion.method import Fusion, batches
from iristools.fusion.superres import MultiFrame, StackedEye
from iristools.geometry import Eye, Shape
from iristools.registry import FUSION, FUSIONS, NO_SETTINGS, Settings
from iristools.runtime.loop import UNREADABLE, Outcome, attempt, gathered, pack, publish, sharded
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run

POSE = ("frame", "frame_x", "frame_y")  # the columns that a fused eye takes from its best frame


@dataclass(frozen=True)
class Batch:
    """Some frames of a sequence, merged. Without a `shape`, none was usable, and the row says why."""

    row: Row
    shape: Shape | None = None  # of the strips; (0, 0) for eyes, which may differ
    tried: bool = False
    merged: Any = None
    pose: tuple[float, Row] = (-math.inf, {})  # the merit and the columns of the best frame, among eyes
    fused: Sample | None = None  # packed, if these were all the frames


@dataclass(frozen=True)
class Fusing:
    fusion: Fusion
    single: Enlargement | None  # what makes an enlarged eye of a frame that has no others
    run: Run

    def merged(self, task: tuple[list[Sample], bool]) -> Batch:
        outcomes, is_whole = [attempt(self._decoded, frame) for frame in task[0]], task[1]
        for outcome in outcomes:
            reason = outcome.sample.row.get("reason", "")
            if outcome.tried and reason.startswith(UNREADABLE) and not self.run.skip_unreadable:
                raise IrisError(f"{outcome.sample.key}: {reason}; pass --skip-unreadable")
        batch, usable = reduce(_joined, map(_as_batch, outcomes)), [outcome for outcome in outcomes if outcome.value]
        if self.single and is_whole and len(usable) == 1:
            alone = replace(usable[0].sample, row=batch.row)
            return replace(batch, fused=pack(self.single(alone), self.run))
        if usable:
            batch = replace(batch, merged=self._sized(batch.row).merge([outcome.value for outcome in usable]))
        if isinstance(batch.merged, StackedEye):
            best = usable[batch.merged.reference].sample.row
            batch = replace(batch, pose=(batch.merged.merit, {name: best[name] for name in POSE if name in best}))
        return replace(batch, merged=None, fused=self.finished(batch)) if is_whole else batch

    def sequences(self, batches: Iterable[Batch]) -> Iterator[Outcome]:
        for _, group in groupby(batches, lambda batch: batch.row["sequence"]):
            whole, held = Batch({}), list[Any]()
            for batch in group:
                whole = _joined(whole, batch) if whole.row else batch
                held = held if batch.merged is None else self.fusion.holding(held, batch.merged)
            if held:
                whole = replace(whole, merged=self.fusion.pool(held) if held[1:] else held[0])
            yield Outcome(whole.fused or self.finished(whole), tried=whole.tried)

    def finished(self, batch: Batch) -> Sample:
        if not batch.shape:
            return pack(Sample(batch.row | {"reason": batch.row.get("reason") or "no usable frame"}), self.run)
        sample = Sample(batch.row | batch.pose[1]).holding(fused := self.fusion.finish(batch.merged))
        if isinstance(fused, Eye):
            native_r = min(sample.native_r, fused.geometry.iris.r)
            sizes = {"native_r": native_r, "enlarged": fused.geometry.iris.r / native_r}
            sample = sample.noting(original_size="", degradation="", **sizes)
        return pack(sample, self.run)

    def _decoded(self, frame: Sample) -> Outcome:
        content = frame.strip() if self.fusion.takes == "strips" else frame.eye()
        return Outcome(frame.noting(native_r=content.native_r) if content.native_r < math.inf else frame, content)

    def _sized(self, row: Row) -> Fusion:
        """Eyes that iris-downscale shrank go back to their size, as in iris-sr."""
        if isinstance(self.fusion, MultiFrame) and self.single and (shape := self.single.original_shape(row)):
            return replace(self.fusion, shape=shape)
        return self.fusion


def fuse(inputs: Sequence[Path], run: Run, *, method: str | None, model: Path | None, settings: Settings) -> None:
    source = open_samples(inputs, *([FUSION[method].load().takes] if method else ["eyes", "strips"]))
    publish(fused(sharded(source, run), run, method, model, settings), run)


def fused(
    source: SampleSet, run: Run, method: str | None = None, model: Path | None = None, settings: Settings = NO_SETTINGS
) -> SampleSet:
    fusion = make_fusion(method := method or FUSIONS[source.header.kind], model, settings, placement(run))
    single = None
    if isinstance(fusion, MultiFrame):
        single = Enlargement(make_enlarger(None, None, {}, placement(run)), fusion.size, fusion.factor)
    loaded, fusing = getattr(fusion, "model", None), Fusing(fusion, single, run)
    header = source.header.after("iris-fuse", {"method": method, "model": loaded and loaded.digest, **settings})
    results = parallel_map(fusing.merged, _tasks(source.samples), run, chunk=2)
    return gathered(fusing.sequences(results), replace(source, count=None), header, run)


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


def _as_batch(frame: Outcome) -> Batch:
    row, content = frame.sample.row, frame.value
    counted = {"frames": row.get("frames") or "1", "image": ""} if content and row["path"] != row["sequence"] else {}
    shape = content and ((0, 0) if isinstance(content, Eye) else content.image.shape)
    return Batch(row | counted | {"path": row["sequence"]}, shape, frame.tried)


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
    pose = max(first.pose, second.pose, key=lambda pose: pose[0])
    return Batch(row, usable[0].shape if usable else None, first.tried or second.tried, pose=pose)
