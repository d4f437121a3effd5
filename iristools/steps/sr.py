"""iris-sr: small images to large ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iristools import superres
from iristools.alignment import RADIUS, surroundings
from iristools.errors import IrisError, OptionError
from iristools.files.models import load_model
from iristools.files.sample import Sample
from iristools.files.sets import open_samples
from iristools.geometry import Shape
from iristools.limits import check_pixels
from iristools.model import Model
from iristools.resize import scaled_shape
from iristools.steps.driver import sharded, transform
from iristools.steps.run import Run
from iristools.superres.context import Context

REACH = 1.5  # iris radii that make the eye's region


@dataclass(frozen=True)
class Enlargement:
    method: str
    model: Model
    size: int | None
    factor: float | None

    def __call__(self, sample: Sample) -> Sample:
        sample, shape = self._plan(sample)
        check_pixels(shape)
        image = sample.pixels()
        if max(shape) > max(image.shape):
            context = Context(sample.geometry, sample.row.get("degradation", ""))
            sample = sample.resized(image.shape, superres.method(self.method)(image, shape, self.model, context))
            return sample.noting(original_size="", degradation="")
        return sample

    def _plan(self, sample: Sample) -> tuple[Sample, Shape]:
        """The sample, decoded and perhaps cut to the eye's region, and the shape to give it."""
        image = sample.pixels()
        sample = Sample(sample.row, image, sample.mask)
        original = re.fullmatch(r"(\d+)x(\d+)", sample.row.get("original_size", ""))
        if original and not self.factor and self.size in (None, max(map(int, original.groups()))):
            return sample, (int(original[1]), int(original[2]))
        if self.size or self.factor:
            return sample, scaled_shape(image.shape, self.factor or (self.size or 0) / max(image.shape))
        if (geometry := sample.geometry) is None:
            raise IrisError("nothing tells how large to make it; give --size or --factor, or run iris-prep first")
        if geometry.iris.r >= RADIUS:
            return sample, image.shape
        region = surroundings(sample.eye(), REACH)
        return sample.holding(region), scaled_shape(region.image.shape, RADIUS / geometry.iris.r)


def enlarge(
    inputs: Sequence[Path],
    run: Run,
    *,
    method: str | None,
    model: Path | None,
    size: int | None,
    factor: float | None,
) -> None:
    tasks = {task: name for name, (_, task) in superres.METHODS.items() if task} | {"onnx": "net"}
    wanted = [task for task, name in tasks.items() if method in (None, name)]
    if model and not wanted:
        raise OptionError(f"--method {method} takes no --model")
    loaded = load_model(model, *wanted, device=run.device) if wanted else Model("", {})
    method = method or tasks[loaded.task]
    superres.method(method)  # imported before the workers start
    source = sharded(open_samples(inputs, "images", "eyes"), run)
    options = {"method": method, "model": loaded.digest or None, "size": size, "factor": factor}
    transform(source, Enlargement(method, loaded, size, factor), source.header.after("iris-sr", options), run)
