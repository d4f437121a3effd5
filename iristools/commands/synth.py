"""iris-synth: artificial eyes as a sample set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from iristools.commands.downscale import DownscaleOptions, sequence_of
from iristools.degradation import Degradation
from iristools.files.header import Header
from iristools.files.samples.sample import Sample, capture_hash, new_sample
from iristools.files.sets import SampleSet
from iristools.geometry import Shape
from iristools.runtime.loop import Outcome, gathered, pack, publish, sharded
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run
from iristools.synth.render import synthesize


@dataclass(frozen=True)
class SynthOptions:
    """The options of iris-synth that affect its result."""

    eyes: int
    captures: int
    shape: Shape
    radius: float | None
    varied: bool
    closed: bool
    frames: int | None
    severity: float
    seed: int

    def planned(self) -> Iterator[Sample]:
        for identity in range(self.eyes):
            subject = f"{identity // 2 + 1:03d}"
            eye = f"{subject}/{'LR'[identity % 2]}"
            for capture in range(self.captures):
                key = f"{eye}/{capture + 1:02d}.png"
                yield new_sample(key, eye=eye, subject=subject, take=f"{identity} {capture}")

    def render(self, run: Run, plan: Sample) -> list[Outcome]:
        row = dict(plan.row)
        identity, capture = map(int, row.pop("take").split())
        eye = synthesize(
            identity,
            capture,
            seed=self.seed,
            shape=self.shape,
            radius=self.radius,
            varied=self.varied,
            closed=self.closed,
        )
        still = Sample(row | {"image": f"images/{plan.key}"}).holding(eye)
        still = still.noting(capture=capture_hash(still.key, eye.image.tobytes()), native_r=eye.geometry.iris.r)
        if self.frames:
            walk = DownscaleOptions(Degradation(), frames=self.frames, severity=self.severity, seed=self.seed)
            return sequence_of(walk, run, still)
        return [Outcome(pack(still, run))]


def synth(options: SynthOptions, run: Run) -> None:
    header = Header("eyes").after("iris-synth", vars(options))
    source = sharded(SampleSet(header, options.planned(), options.eyes * options.captures), run)
    rendered = parallel_map(partial(options.render, run), source.samples, run)
    publish(gathered(chain.from_iterable(rendered), source, source.header, run, each=options.frames or 1), run)
