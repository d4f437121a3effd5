"""Giving samples the labels that the user states, and choosing subjects by them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname

from iristools.errors import IrisError
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.labels import pattern_labels
from iristools.files.samples.plain import is_video
from iristools.files.samples.sample import Sample
from iristools.files.tables import Row, as_key, read_by_path

LABELS = ("eye", "subject", "sequence")


@dataclass(frozen=True)
class Labelling:
    labels: Path | None = None
    pattern: re.Pattern[str] | None = None
    sequences: bool = False  # a folder is a sequence
    subjects: str | None = None  # names and ranges of numbers, as in 1-23,45

    @property
    def groups(self) -> bool:
        return bool(self.labels or self.pattern or self.sequences)

    def apply(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """The chosen samples with their labels, each sequence's together."""
        table = read_by_path(self.labels, ("eye",), LABELS) if self.labels else {}
        labelled: Iterable[Sample] = (self._labelled(sample, table) for sample in samples)
        if self.subjects:
            labelled = _chosen(labelled, self.subjects)
        if not self.groups:
            yield from labelled
            return
        sequences: dict[str, list[Sample]] = {}
        for sample in labelled:
            sequences.setdefault(sample.sequence, []).append(sample)
        for frames in sequences.values():
            if len({frame.row.get("eye") for frame in frames}) > 1:
                raise IrisError(f"the sequence {frames[0].sequence} has frames of different eyes; rename one")
            yield from frames

    def _labelled(self, sample: Sample, table: dict[str, Row]) -> Sample:
        row: Row = {}
        if self.sequences and not is_video(sample):
            row["sequence"] = dirname(sample.key) or "frames"
        if self.pattern:
            if (found := pattern_labels(sample.key, self.pattern)) is None:
                raise IrisError(f"{sample.key}: --pattern does not match this path")
            row |= found
        if self.labels:
            if (listed := table.get(as_key(sample.key))) is None:
                raise IrisError(f"{self.labels}: no row for {sample.key}; paths are relative to the input")
            row |= {"subject": listed["eye"]} | {name: text for name, text in listed.items() if text or name == "eye"}
        kept = {name: text for name, text in row.items() if name in LABELS or name not in COLUMNS}
        return sample.noting(**kept | {"sequence": kept.get("sequence") or sample.sequence})


def _chosen(samples: Iterable[Sample], subjects: str) -> Iterator[Sample]:
    names = {as_key(name.strip()) for name in subjects.split(",")}
    spans = [re.fullmatch(r"(\d+)(?:-(\d+))?", name) for name in names]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span]
    found = False
    for sample in samples:
        subject = as_key(sample.row.get("subject", ""))
        if subject in names or (subject.isdecimal() and any(int(subject) in span for span in ranges)):
            found = True
            yield sample
    if not found:
        raise IrisError(f"--subjects {subjects} chooses no image; check the labels")
