"""Score files as the systems that are compared: shards together, in one direction, and perhaps labelled anew."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from iristools.errors import IrisError
from iristools.evaluation.pairs import Pairs
from iristools.files.foreign.names import ByName, stem
from iristools.files.header import Header, join_headers
from iristools.files.samples.labels import FRAME, pattern_labels
from iristools.files.scores.reading import ScoreSource
from iristools.files.tables import as_key, read_by_path


@dataclass(frozen=True)
class System:
    """The score files that are evaluated as one."""

    name: str
    sources: Sequence[ScoreSource]
    sign: int  # −1 turns similarities into distances

    def batches(self) -> Iterator[Pairs]:
        for source in self.sources:
            for pairs in source.batches:
                yield pairs._replace(distance=-pairs.distance) if self.sign < 0 else pairs


def labeller(labels: Path | None, pattern: re.Pattern[str] | None) -> Callable[[str], str] | None:
    """What gives a sample's eye by its name, if the user has said."""
    if pattern:
        return lambda name: (pattern_labels(name, pattern) or {}).get("eye", "")
    if not labels:
        return None
    eyes = {key: row["eye"] for key, row in read_by_path(labels, ["eye"]).items()}
    by_path = ByName(((stem(key), eye) for key, eye in eyes.items()), elsewhere=True)
    # USIT names files without their folders, which is enough where no name comes twice.
    by_name = {stem(basename(key)): eye for key, eye in eyes.items()}
    by_name = by_name if len(by_name) == len(eyes) else {}

    def eye_of(name: str) -> str:
        key = as_key(name)
        return eyes.get(key) or eyes.get(FRAME.sub("", key)) or by_path.find(key) or by_name.get(stem(key), "")

    return eye_of


def by_run(sources: Sequence[ScoreSource]) -> list[list[ScoreSource]]:
    """Each file alone, but the shards of a run together."""
    groups: list[list[ScoreSource]] = []
    for source in sources:
        last = groups[-1] if groups else []
        count = max((header.shard[1] for _, header in _shards(last) if header.shard), default=math.inf)
        if last and None not in (last[0].shards, source.shards) and len(last) < count:
            last.append(source)
        else:
            groups.append([source])
    return groups


def _shards(group: Sequence[ScoreSource]) -> list[tuple[str, Header]]:
    return [(source.name, header) for source in group for header in source.shards or ()]


def check_shards(group: Sequence[ScoreSource]) -> None:
    """Once they have been read. A CSV file without rows cannot say which shard it is, and stands for any."""
    if shards := _shards(group):
        names, headers = zip(*shards, strict=True)
        empty = sum(source.shards == [] for source in group)
        if not (empty and headers[0].shard and len(headers) + empty == headers[0].shard[1]):
            join_headers(headers, names)


def systems_of(groups: Sequence[Sequence[ScoreSource]], names: Sequence[str], direction: str | None) -> list[System]:
    """One for each group. `direction` overrules what is usual for each kind of file."""
    if names and len(names) != len(groups):
        raise IrisError(f"give --name once for each of the {len(groups)} sets of scores")
    names = names or [group[0].name + (f" and {len(group) - 1} more" if group[1:] else "") for group in groups]
    if len(set(names)) < len(names):
        raise IrisError("two sets of scores have the same name; give each once, or use --name")
    if any(len({source.similarity for source in group}) > 1 for group in groups):
        raise IrisError("distances and similarities cannot be pooled")
    similar = [direction == "similarity" if direction else group[0].similarity for group in groups]
    return [System(n, g, -1 if s else 1) for n, g, s in zip(names, groups, similar, strict=True)]
