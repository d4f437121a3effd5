"""iris-fuse: the strips of each sequence to one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from inspect import signature
from itertools import groupby
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.models import load_model
from iristools.files.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.tables import Row
from iristools.fusion import METHODS
from iristools.fusion.method import Fusion, Layer
from iristools.steps.driver import UNREADABLE, Outcome, attempt, pack, publish, sharded
from iristools.steps.parallel import batched, parallel_map
from iristools.steps.run import Run

AT_ONCE = 50  # frames in one task, and so in memory


@dataclass(frozen=True)
class Merged:
    """Some frames of a sequence as one. Without a layer, none was usable, and the row says why."""

    row: Row
    layer: Layer | None = None
    tried: bool = False


def fuse(inputs: Sequence[Path], run: Run, *, method: str, model: Path | None, **given: bool) -> None:
    module, name = METHODS[method].split(":")
    kind = getattr(import_module(f"iristools.fusion.{module}"), name)
    accepted = signature(kind).parameters
    options = {option: value for option, value in given.items() if option in accepted}
    loaded = kind.task and load_model(model, kind.task, device=run.device)
    fusion = kind(**options, model=loaded) if loaded else kind(**options)
    source = replace(sharded(open_samples(inputs, "strips"), run), count=None)
    header = source.header.after("iris-fuse", {"method": method, "model": loaded and loaded.digest} | options)
    runs = (part for _, frames in groupby(source.samples, lambda s: s.sequence) for part in batched(frames, AT_ONCE))
    merged = parallel_map(partial(_merge_frames, fusion, run), runs, run, chunk=2)
    publish(_sequences(merged, fusion, run), source, header, run)


def _merge_frames(fusion: Fusion, run: Run, frames: Sequence[Sample]) -> Merged:
    def layer(frame: Sample) -> Outcome:
        return Outcome(frame.noting(native_r=frame.native_r), fusion.layer(frame.strip()))

    outcomes = [attempt(layer, frame) for frame in frames]
    for outcome in outcomes:
        if outcome.tried and outcome.sample.row.get("reason", "").startswith(UNREADABLE) and not run.skip_unreadable:
            raise IrisError(f"{outcome.sample.key}: {outcome.sample.row['reason']}; pass --skip-unreadable")
    return _merge(fusion, [Merged(o.sample.row, o.value, o.tried) for o in outcomes])


def _merge(fusion: Fusion, parts: Sequence[Merged]) -> Merged:
    sequence, usable = parts[0].row["sequence"], [part for part in parts if part.layer]
    layers = [part.layer for part in usable if part.layer]
    rows = [part.row for part in usable or [p for p in parts if p.row["status"] == "failed"] or parts]
    if len({row.get("eye") for row in rows}) > 1:
        raise IrisError(f"{sequence}: its frames have different eyes; correct the labels")
    if len({layer.image.shape for layer in layers}) > 1:
        raise IrisError(f"{sequence}: its strips differ in size; run iris-normalize with one --shape")
    # A column goes on if the frames agree on it.
    row = {name: text if all(r.get(name) == text for r in rows) else "" for name, text in rows[0].items()}
    row["path"] = sequence
    row["capture"] = " ".join(dict.fromkeys(c for part in parts for c in part.row.get("capture", "").split()))
    if not layers:
        return Merged(row | {"reason": row.get("reason") or "no usable frame"}, None, any(p.tried for p in parts))
    row["native_r"] = max((r["native_r"] for r in rows), key=float)
    if (frames := sum(int(r.get("frames") or 1) for r in rows)) > 1 or rows[0]["path"] != sequence:
        row |= {"frames": str(frames), "image": ""}
    return Merged(row, fusion.merge(layers), tried=True)


def _sequences(merged: Iterable[Merged], fusion: Fusion, run: Run) -> Iterator[Outcome]:
    done = set()
    for sequence, parts in groupby(merged, lambda part: part.row["sequence"]):
        if sequence in done:
            raise IrisError(f"{sequence}: its frames do not come together; put them into one set")
        done.add(sequence)
        held: list[Merged] = []
        for part in parts:
            held = [_merge(fusion, held), part] if len(held) == AT_ONCE else [*held, part]
        whole = _merge(fusion, held) if held[1:] else held[0]
        sample = Sample(whole.row).holding(whole.layer.strip()) if whole.layer else Sample(whole.row)
        yield Outcome(pack(sample, run), tried=whole.tried)
