"""Many templates of one encoder, each with its row of the manifest."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iristools.encoding.code import Arrays, Identity

PREFIX = "template/"  # of the encoder's arrays, among the manifest's columns
COUNTS = f"{PREFIX}counts"  # if templates differ in length, how many entries each has in the other arrays
MANY = 50_000  # templates


class Part(NamedTuple):
    """The arrays of a template file, which may be mapped, and which of its templates count."""

    arrays: Mapping[str, np.ndarray]
    kept: np.ndarray | None = None  # booleans; None for all

    @property
    def size(self) -> int:
        return len(self.arrays["status"]) if self.kept is None else int(self.kept.sum())

    def entries(self, name: str) -> np.ndarray | None:
        """`kept`, for the first axis of one array."""
        ragged = name.startswith(PREFIX) and name != COUNTS and COUNTS in self.arrays
        return self.kept.repeat(self.arrays[COUNTS]) if ragged and self.kept is not None else self.kept

    def array(self, name: str) -> np.ndarray:
        """One array of the kept templates. A column that the file lacks is empty text."""
        if name not in self.arrays and not name.startswith(PREFIX):
            return np.full(self.size, "")
        return self.arrays[name] if (entries := self.entries(name)) is None else self.arrays[name][entries]


@dataclass(frozen=True)
class Collection:
    encoder: Identity
    parts: Sequence[Part]

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def names(self) -> list[str]:
        """Of the manifest's columns, and then of the encoder's arrays."""
        names = dict.fromkeys(name for part in self.parts for name in part.arrays)
        return sorted(names, key=lambda name: name.startswith(PREFIX))

    @property
    def columns(self) -> list[str]:
        return [name for name in self.names if not name.startswith(PREFIX)]

    def column(self, name: str) -> np.ndarray:
        """A column of the manifest, as text, or one of the encoder's arrays by its full name."""
        arrays = [part.array(name) for part in self.parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0, str)])

    def arrays(self) -> Arrays:
        """The encoder's arrays."""
        names = [name for name in self.names if name.startswith(PREFIX)]
        if len(self) < MANY:
            return {name.removeprefix(PREFIX): self.column(name) for name in names}
        with ThreadPoolExecutor(2) as pool:  # a code and its mask at once, since a search waits for their checksums
            return {n.removeprefix(PREFIX): array for n, array in zip(names, pool.map(self.column, names), strict=True)}

    def where(self, chosen: np.ndarray) -> "Collection":
        """The templates for which `chosen` is true. Nothing is copied."""
        parts, ends = [], np.cumsum([part.size for part in self.parts])
        for part, share in zip(self.parts, np.split(chosen, ends[:-1]), strict=False):
            kept = np.ones(len(share), bool) if part.kept is None else part.kept.copy()
            kept[kept] = share
            parts.append(Part(part.arrays, kept))
        return Collection(self.encoder, parts)
