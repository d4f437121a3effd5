"""iris-quality: a table of measures, the samples that pass a test, or maps of local quality."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from iristools.errors import IrisError, OptionError, UnusableError
from iristools.files.counterparts import Counterparts
from iristools.files.models import load_model
from iristools.files.output.publishing import published
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.tables import Row, RowSpool, number, write_table
from iristools.geometry import Strip
from iristools.model import Model
from iristools.quality import EYE_MEASURES, REFERENCE_MEASURES, STRIP_MEASURES, iso, local, reference, wavelet
from iristools.quality.overall import quality
from iristools.resize import fitted_mask, resize_mask, to_uint8
from iristools.rubbersheet import normalize
from iristools.rules import Rule
from iristools.runtime.loop import Outcome, attempt, gathered, packed_attempt, publish, sharded, tallied, transformed
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run

Task = tuple[Sample, Sample | None]  # a sample and its reference

KINDS = ("images", "eyes", "strips")


@dataclass(frozen=True)
class QualityMeter:
    measures: Sequence[str]
    strips: bool
    iris_only: bool
    model: Model | None
    rules: Sequence[Rule] = ()

    def tabulate(self, task: Task) -> Outcome:
        outcome = attempt(partial(self._measured, task[1]), task[0])
        return replace(outcome, sample=outcome.sample.bare())

    def filter(self, run: Run, task: Task) -> Outcome:
        return packed_attempt(run, partial(self._measured, task[1]), task[0], rejects=True)

    def _measured(self, original: Sample | None, sample: Sample) -> Sample:
        decoded = Sample(sample.row, sample.pixels(), sample.mask)
        values = self._against(decoded, original) if original else self._alone(decoded)
        sample = sample.noting(**{name: "" if math.isnan(v) else f"{v:.6g}" for name, v in values.items()})
        for rule in self.rules:
            if not rule.holds(values[rule.column]):
                return sample.failed(f"quality: {rule.column} is not {rule.comparison} {rule.bound}")
        return sample

    def _alone(self, sample: Sample) -> dict[str, float]:
        eye = None if self.strips else sample.eye()

        def measure(name: str) -> float:
            if name == "confidence":
                return number(sample.row, name) if sample.row.get(name) else math.nan
            if name in ("gq", "quality"):
                strip = normalize(eye) if eye else sample.strip()
                if name == "quality":
                    return quality(strip, load_model(None, "code"), float(np.nan_to_num(measure("confidence"), nan=1)))
                assert self.model
                return local.global_quality(strip, self.model)
            return getattr(iso, name)(eye) if eye else 100 * float(sample.strip().mask.mean())

        return {name: measure(name) for name in self.measures}

    def _against(self, sample: Sample, original: Sample) -> dict[str, float]:
        if not original.ok:
            raise UnusableError("its reference is not usable")
        values = {"iou": _iou(sample, original)} if "iou" in self.measures else {}
        if len(values) == len(self.measures):
            return values
        image, truth, region = sample.pixels(), original.pixels(), None
        if image.shape != truth.shape:
            sizes = " and ".join("{1}×{0}".format(*pixels.shape) for pixels in (image, truth))
            raise IrisError(f"it and its reference differ in size ({sizes}); run iris-sr first")
        if self.iris_only:
            masked = original if original.mask is not None else sample
            region = resize_mask(masked.strip().mask if self.strips else masked.eye().mask, truth.shape)
        functions = {name: getattr(wavelet if name == "vif_wavelet" else reference, name) for name in self.measures}
        return values | {name: function(image, truth, region) for name, function in functions.items() if name != "iou"}


def measure(
    inputs: Sequence[Path],
    run: Run,
    *,
    reference: Path | None,
    measures: Sequence[str],
    iris_only: bool,
    mean: bool,
    rules: Sequence[Rule],
    model: Path | None,
) -> None:
    source = sharded(open_samples(inputs, *(KINDS if reference else KINDS[1:])), run)
    strips = source.header.kind == "strips"
    originals = reference and Counterparts(
        reference, *(KINDS if source.header.kind == "images" else ["strips", "images"] if strips else KINDS[:2])
    )
    known = REFERENCE_MEASURES if reference else STRIP_MEASURES if strips else EYE_MEASURES
    measures = list(dict.fromkeys([*measures, *(rule.column for rule in rules)])) or known[: 3 if reference else None]
    if unknown := [name for name in measures if name not in known]:
        raise OptionError(f"{unknown[0]} cannot be measured here; choose from {', '.join(known)}")
    if model and "gq" not in measures:
        raise OptionError("--model applies only to the measure gq")
    meter = QualityMeter(measures, strips, iris_only, load_model(model, "gmm") if "gq" in measures else None, rules)
    tasks = ((s, originals.find(s) if originals and s.row["status"] != "excluded" else None) for s in source.samples)
    if rules:
        header = source.header.after("iris-quality", {"keep": rules, "measures": measures})
        publish(gathered(parallel_map(partial(meter.filter, run), tasks, run), source, header, run), run)
        return
    outcomes = tallied(parallel_map(meter.tabulate, tasks, run), source, run)
    with published(run.output, "a table of quality", inputs=run.reads, binary=False) as file:
        rows = RowSpool(["samples", "failed"] if mean else ["path", "eye", "status"])  # nothing shows until all is well
        for row in (_means if mean else _rows)((outcome.sample for outcome in outcomes), measures):
            rows.add(row)
        if mean and originals and not source.header.shard:  # a mean without the hard cases would flatter
            originals.check_all_found()
        write_table(file, [*rows.columns, *(m for m in measures if m not in rows.columns)], rows)


def draw_maps(inputs: Sequence[Path], run: Run, *, model: Path | None) -> None:
    source: SampleSet = sharded(open_samples(inputs, "strips"), run)
    mixture = load_model(model, "gmm")
    header = source.header.after("iris-quality", {"maps": True, "model": mixture.digest})
    publish(transformed(source, partial(_map, mixture), header, run), run)


def _iou(sample: Sample, original: Sample) -> float:
    """A reference with no mask of its own is one, as a plain folder of masks holds them."""
    if sample.mask is None:
        raise IrisError("it has no mask; run iris-prep first")
    mask = sample.mask_pixels()
    truth = (original if original.mask is not None else replace(original, mask=original.image)).mask_pixels()
    return reference.iou(mask, fitted_mask(truth, mask.shape))


def _map(model: Model, sample: Sample) -> Sample:
    strip = sample.strip()
    return sample.holding(Strip(to_uint8(255 * local.local_quality(strip, model)), strip.mask))


def _rows(samples: Iterable[Sample], measures: Sequence[str]) -> Iterator[Row]:
    for sample in samples:
        if sample.row["status"] != "excluded":
            values = {name: sample.row[name] if sample.ok else "0" * (name == "iou") for name in measures}
            yield {name: sample.row.get(name, "") for name in ("path", "eye", "status")} | values


def _means(samples: Iterable[Sample], measures: Sequence[str]) -> Iterator[Row]:
    total = failed = 0
    sums, counts = dict.fromkeys(measures, 0.0), dict.fromkeys(measures, 0)
    for row in _rows(samples, measures):
        total, failed = total + 1, failed + (row["status"] == "failed")
        for name in filter(row.get, measures):
            sums[name], counts[name] = sums[name] + float(row[name]), counts[name] + 1
    means = {name: f"{sums[name] / counts[name]:.6g}" if counts[name] else "" for name in measures}
    yield {"samples": str(total), "failed": str(failed)} | means
