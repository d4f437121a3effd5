"""Keeping keys unique when sets that were made apart are joined, and a file's name comes again."""

import re
from collections.abc import Container
from itertools import count
from posixpath import splitext

MARK = "~"  # as in a~2.png, for the second a.png


def fresh(name: str, taken: Container[str]) -> str:
    """The name, or else the first of its numbered forms that is not taken."""
    start, extension = splitext(name)
    numbered = (f"{start}{MARK}{number}{extension}" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


class Names:
    """The paths, sequences and captures of the sets so far, which give the next set's samples theirs."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._sequences: set[str] = set()
        self._sources: set[tuple[str, str]] = set()
        self._renamed: dict[str, str] = {}  # the sequences of the current set

    def next_set(self) -> None:
        self._renamed = {}

    def admit(self, path: str, sequence: str, capture: str) -> tuple[str, str] | None:
        """A sample's path and sequence in the joined set. None if the very same sample is already there."""
        source = re.sub(rf"{MARK}\d+(?=(\.[^./]*)?$)", "", path), capture
        if capture and source in self._sources:
            return None
        self._sources.add(source)
        if sequence not in self._renamed:
            self._renamed[sequence] = fresh(sequence, self._sequences)
            self._sequences.add(self._renamed[sequence])
        path = fresh(self._renamed[sequence] if path == sequence else path, self._paths)
        self._paths.add(path)
        return path, self._renamed[sequence]
