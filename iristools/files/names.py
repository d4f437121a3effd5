"""Matching the names that other programs give to files with the keys of our samples."""

from collections.abc import Iterable
from posixpath import basename, splitext
from typing import Generic, TypeVar

from iristools.errors import IrisError
from iristools.files.tables import as_key

T = TypeVar("T")


class ByName(Generic[T]):
    """Things that other programs named after images, with folders of their own in front or none."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._entries: dict[str, list[tuple[str, T]]] = {}
        self._takers: dict[str, str] = {}
        for name, thing in named:
            self._entries.setdefault(basename(as_key(name)), []).append((f"/{as_key(name)}", thing))
        self._all_unique = all(len(entries) == 1 for entries in self._entries.values())

    def find(self, key: str) -> T | None:
        """By the whole path, else by its end, else by the file's name if no two things have the same."""
        for name in (f"/{as_key(key)}", f"/{splitext(as_key(key))[0]}"):
            entries = self._entries.get(basename(name), [])
            matches = (
                [entry for entry in entries if entry[0] == name]
                or [entry for entry in entries if entry[0].endswith(name) or name.endswith(entry[0])]
                or entries * self._all_unique
            )
            if matches:
                if matches[1:] or self._takers.setdefault(matches[0][0], key) != key:
                    raise IrisError(f"{key}: its name is not unique; mirror the images' folders")
                return matches[0][1]
        return None
