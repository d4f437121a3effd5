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
        for name, thing in named:
            self._entries.setdefault(basename(as_key(name)), []).append((f"/{as_key(name)}", thing))

    def find(self, key: str) -> T | None:
        for name in (f"/{as_key(key)}", f"/{splitext(as_key(key))[0]}"):
            entries = self._entries.get(basename(name), [])
            matches = [thing for other, thing in entries if other == name]
            matches = matches or [t for other, t in entries if other.endswith(name) or name.endswith(other)]
            if len(matches) > 1:
                raise IrisError(f"{key}: several entries have its name; mirror the images' folders")
            if matches:
                return matches[0]
        return None
