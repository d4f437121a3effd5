"""Matching the names that other programs give to files with the keys of our samples, and never with another's."""

from collections.abc import Iterable, Sequence
from os.path import commonprefix
from posixpath import splitext
from typing import Generic, TypeVar

from iristools.errors import IrisError
from iristools.files.samples.labels import names_itself
from iristools.files.suffixes import IMAGE_SUFFIXES
from iristools.files.tables import as_key

T = TypeVar("T")
Parts = tuple[str, ...]


def stem(name: str) -> str:
    """A path less its image extension. Other dots belong to the name."""
    start, suffix = splitext(name)
    return start if suffix.lower() in IMAGE_SUFFIXES else name


class ByName(Generic[T]):
    """Things that are named after images, less their extensions.

    A name must be the end of the image's path: its folders may be left out, but none may differ. `root` holds the
    folders above the keys. With `elsewhere`, the names come from another place, and may all start with the same
    folders of their own. A known database's file names count wherever they lie.
    """

    def __init__(self, named: Iterable[tuple[str, T]], root: Sequence[str] = (), *, elsewhere: bool = False) -> None:
        self._root = tuple(map(as_key, root))
        self._entries: dict[str, list[tuple[Parts, T]]] = {}
        self._takers: dict[Parts, str] = {}
        for name, thing in named:
            parts = tuple(as_key(name).split("/"))
            self._entries.setdefault(parts[-1], []).append((parts, thing))
        folders = [parts[:-1] for entries in self._entries.values() for parts, _ in entries]
        self._own_folders = len(commonprefix(folders)) if elsewhere else 0

    def find(self, key: str) -> T | None:
        """The image's own thing. Raises if it could be either of two, or if another image has already taken it."""
        for name in dict.fromkeys((as_key(key), stem(as_key(key)))):
            if matches := self._matches(tuple(name.split("/")), anywhere=names_itself(key)):
                taker = self._takers.setdefault(matches[0][0], as_key(key))
                if matches[1:] or taker != as_key(key):
                    raise IrisError(f"{key}: its name is not unique; mirror the images' folders")
                return matches[0][1]
        return None

    def _matches(self, key: Parts, *, anywhere: bool) -> list[tuple[Parts, T]]:
        entries, path = self._entries.get(key[-1], []), self._root + key
        endings = [entry for entry in entries if path[-len(entry[0]) :] == entry[0]]
        longest = max((len(parts) for parts, _ in endings), default=0)
        moved = [e for e in entries if e[0][-len(key) :] == key and len(e[0]) - len(key) <= self._own_folders]
        return moved or [entry for entry in endings if len(entry[0]) == longest] or entries * anywhere
