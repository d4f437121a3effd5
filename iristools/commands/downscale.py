"""iris-downscale: smaller and worse images, or simulated sequences of them."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from iristools.degradation import Degradation, degrade
from iristools.errors import IrisError
from iristools.files.samples.sample import Sample
from iristools.files.sets import open_samples
from iristools.resize import scaled_shape
from iristools.runtime.loop import Outcome, attempt, gathered, pack, publish, sharded, transformed
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run
from iristools.walkthrough import walk_through


def downscale(
    inputs: Sequence[Path], how: Degradation, run: Run, *, size: int | None, factor: float | None, seed: int
) -> None:
    source = sharded(open_samples(inputs, "images", "eyes"), run)
    header = source.header.after("iris-downscale", {"size": size, "factor": factor, "seed": seed} | vars(how))
    publish(transformed(source, partial(_shrink, size, factor or 1, how, seed), header, run), run)


def simulate(inputs: Sequence[Path], run: Run, *, frames: int, severity: float, seed: int) -> None:
    source = sharded(open_samples(inputs, "eyes"), run)
    header = source.header.after("iris-downscale", {"frames": frames, "severity": severity, "seed": seed})
    sequences = parallel_map(partial(walk, frames, severity, seed, run), source.samples, run, chunk=1)
    publish(gathered(chain.from_iterable(sequences), source, header, run, each=frames), run)


def walk(frames: int, severity: float, seed: int, run: Run, still: Sample) -> list[Outcome]:
    """The packed frames of a sequence that takes the still's name and capture."""

    def film(still: Sample) -> Outcome:
        samples = []
        for index, eye in enumerate(walk_through(still.eye(), frames, still.random(seed), severity=severity)):
            radius = eye.geometry.iris.r
            native_r = min(still.native_r, radius)
            frame = still.holding(eye).noting(path=f"{still.key}/{index:06d}", sequence=still.key, image="")
            samples.append(frame.noting(frame=index, native_r=native_r, enlarged=radius / native_r))
        return Outcome(still, samples)

    outcome = attempt(film, still)
    return [Outcome(pack(s, run), tried=outcome.tried) for s in outcome.value or [outcome.sample.bare()]]


def _shrink(size: int | None, factor: float, how: Degradation, seed: int, sample: Sample) -> Sample:
    image = sample.pixels()
    if size and size > max(image.shape):
        raise IrisError(f"its longer side is only {max(image.shape)}; to enlarge it, use iris-sr")
    shape = scaled_shape(image.shape, size / max(image.shape) if size else 1 / factor)
    earlier = sample.row.get("degradation")
    return sample.resized(image.shape, degrade(image, shape, how, sample.random(seed))).noting(
        original_size=sample.row.get("original_size") or "{}x{}".format(*image.shape),
        degradation=f"{earlier}, then {how}" if earlier else str(how),
    )
