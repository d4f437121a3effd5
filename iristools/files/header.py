"""What every stored result says of itself: its kind, its format version and how it was made."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from iristools import __version__
from iristools.errors import IrisError

FORMAT_VERSION = 1
MAKERS = {
    "images": "iris-downscale",
    "eyes": "iris-prep",
    "strips": "iris-normalize",
    "templates": "iris-encode",
    "scores": "iris-match",
    "model": "iris-train",
}
CHAIN = ("images", "eyes", "strips", "templates", "scores")


@dataclass(frozen=True)
class Header:
    kind: str  # a key of MAKERS; images are eyes whose irises have not been found
    history: tuple[dict[str, Any], ...] = ()
    shard: tuple[int, int] | None = None  # part i of n, counted from 1
    details: dict[str, Any] = field(default_factory=dict)  # particular to the kind

    def after(self, tool: str, options: dict[str, Any], *, kind: str | None = None) -> "Header":
        """The header of what `tool` makes from this, given the options that affect its result."""
        given = {name: value for name, value in options.items() if value is not None}
        entry = {"tool": tool, "version": __version__, "options": json.loads(json.dumps(given))}
        return replace(self, kind=kind or self.kind, history=(*self.history, entry), details={})

    def expect(self, source: object, *kinds: str) -> None:
        """Refuse input of another kind, naming the tool that is missing."""
        if self.kind in kinds:
            return
        remedy = "give it an earlier stage's output"
        if self.kind in CHAIN and kinds[0] in CHAIN and CHAIN.index(self.kind) < CHAIN.index(kinds[0]):
            missing = CHAIN[CHAIN.index(self.kind) + 1 : CHAIN.index(kinds[0]) + 1]
            remedy = f"run {' | '.join(MAKERS[kind] for kind in missing)} first"
        elif "model" in (self.kind, *kinds):
            remedy = f"give it the output of {MAKERS[kinds[0]]}"
        raise IrisError(f"{source}: holds {self.kind}, not {' or '.join(kinds)}; {remedy}")

    def to_json(self) -> str:
        return json.dumps({"format": "iristools", "version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n"


def parse_header(text: str | bytes, source: object) -> Header:
    try:
        fields = json.loads(text)
        if fields["version"] != FORMAT_VERSION:
            raise IrisError(f"{source}: format version {fields['version']} is unknown; upgrade iristools")
        shard = (int(fields["shard"][0]), int(fields["shard"][1])) if fields["shard"] else None
        if fields["kind"] not in MAKERS:
            raise ValueError
        return Header(fields["kind"], tuple(map(dict, fields["history"])), shard, dict(fields["details"]))
    except (ValueError, LookupError, TypeError):
        raise IrisError(f"{source}: its header is damaged; make it again") from None


def join_headers(headers: Sequence[Header], sources: Sequence[object]) -> Header:
    """The header of several inputs taken as one. Shards must be all there, once each, and made alike."""
    first = headers[0]
    for header, source in zip(headers, sources, strict=True):
        if header.kind != first.kind:
            raise IrisError(f"{source}: holds {header.kind}, but {sources[0]} holds {first.kind}")
    shards = [header.shard for header in headers if header.shard]
    if not shards:
        history = [entry for header in headers for entry in header.history]
        return replace(first, history=tuple(e for i, e in enumerate(history) if e not in history[:i]))
    count = shards[0][1]
    for header, source in zip(headers, sources, strict=True):
        if not header.shard or header.shard[1] != count or header.history != first.history:
            raise IrisError(f"{source}: not a shard of the same run as {sources[0]}")
        if shards.count(header.shard) > 1:
            raise IrisError(f"{source}: shard {header.shard[0]}/{count} is given twice")
    if missing := [index for index in range(1, count + 1) if (index, count) not in shards]:
        raise IrisError(f"shard {missing[0]}/{count} is missing; give all {count}")
    return replace(first, shard=None)
