"""iris-synth: artificial eyes as a sample set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from iristools.files.header import Header
from iristools.files.sample import Sample, capture_hash, new_sample
from iristools.files.sets import SampleSet
from iristools.geometry import Shape
from iristools.steps.downscale import walk
from iristools.steps.driver import Outcome, pack, publish, sharded
from iristools.steps.parallel import parallel_map
from iristools.steps.run import Run
from iristools.synth.render import synthesize


@dataclass(frozen=True)
class Studio:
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

    def sittings(self) -> Iterator[Sample]:
        for identity in range(self.eyes):
            subject = f"{identity // 2 + 1:03d}"
            eye = f"{subject}/{'LR'[identity % 2]}"
            for capture in range(self.captures):
                key = f"{eye}/{capture + 1:02d}.png"
                yield new_sample(key, eye=eye, subject=subject, take=f"{identity} {capture}")

    def shoot(self, run: Run, sitting: Sample) -> list[Outcome]:
        row = dict(sitting.row)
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
        still = Sample(row | {"image": f"images/{sitting.key}"}).holding(eye)
        still = still.noting(capture=capture_hash(still.key, eye.image.tobytes()), native_r=eye.geometry.iris.r)
        if self.frames:
            return walk(self.frames, self.severity, self.seed, run, still)
        return [Outcome(pack(still, run))]


def synth(studio: Studio, run: Run) -> None:
    header = Header("eyes").after("iris-synth", vars(studio))
    source = sharded(SampleSet(header, studio.sittings(), studio.eyes * studio.captures), run)
    shots = parallel_map(partial(studio.shoot, run), source.samples, run)
    publish(chain.from_iterable(shots), source, source.header, run, each=studio.frames or 1)
