"""Whose eye an image shows, told from its path. Where a layout can be read in two ways, nobody's."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from os.path import commonprefix
from posixpath import dirname, splitext
from typing import NamedTuple

from iristools.files.tables import Row, as_key
from iristools.identity import SIDE_FOLDER


class Database(NamedTuple):
    pattern: str  # of the end of a path, less the extension
    eye: str  # what a match stands for
    subject: str
    numbered: bool = False  # its subjects are bare numbers, which another collection may use for other people


DATABASES = {
    "CASIA v3 or v4": Database(r"(?P<e>S\d(?P<s>\d{3})[LR])\d\d", r"\g<e>", r"\g<s>"),
    "CASIA v1": Database(r"(?:\d{3}/(?:[12]/)?)?(?P<s>\d{3})_[12]_\d", r"\g<s>", r"\g<s>", numbered=True),
    "IIT Delhi": Database(r"(?P<s>\d{3})/\d+_(?P<side>[LR])", r"\g<s>/\g<side>", r"\g<s>", numbered=True),
    "MMU 1": Database(r"(?P<s>\d+)/(?P<side>left|right)/[a-z_]+\d+", r"\g<s>/\g<side>", r"\g<s>", numbered=True),
    "MMU 2": Database(r"0*(?P<s>[1-9]\d*)/0*(?P=s)(?P<side>0[12])\d\d", r"\g<s>/\g<side>", r"\g<s>", numbered=True),
    "UBIRIS v1": Database(r"Img_(?P<e>\d+)_\d_\d+", r"\g<e>", r"\g<e>"),
    "UBIRIS v2": Database(r"C(?P<e>\d+)_S\d_I\d+", r"\g<e>", r"\g<e>"),
    "ND-IRIS-0405 (no eyes: give --labels)": Database(r"(?P<s>\d{5})d\d+", "", r"\g<s>"),
}
NAMINGS = {name: re.compile(rf"(?:^|/){database.pattern}\.\w+$") for name, database in DATABASES.items()}

SIDE_IN_NAME = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[LR]))((?i:left|right|os|od|l|r))(?=(?i:eye)|[^A-Za-z]|[A-Z][a-z])"
)
# Folders that tell when or what for a picture was taken, and not of whom.
OCCASION = re.compile(
    r"(session|sess|sessao|visit|week|day|month|year|round|take|trial|run|capture)[-_ ]?(\d+|[a-z])"
    r"|(19|20)\d\d[-_.]\d\d([-_.]\d\d.*)?|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|train(ing)?|test(ing)?|val(idation)?|gallery|probes?|enroll?(ment)?|query|before|after",
    re.IGNORECASE,
)
FRAME = re.compile(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))/(eye\d+(?:-\d+)?)(/\d+)?$")  # what iris-prep adds to a video's path


class Reading(NamedTuple):
    """What one path says by itself."""

    folders: tuple[str, ...]  # that may name the subject
    side: str = ""
    database: str = ""
    eye: str = ""  # by the database's naming
    subject: str = ""

    @property
    def label(self) -> str:
        if self.database:
            return self.eye
        return "/".join(filter(None, (*self.folders, self.side))) if self.folders else ""


def read_path(key: str) -> Reading:
    key = FRAME.sub("", as_key(key))
    for name, pattern in NAMINGS.items():
        if match := pattern.search(key):
            database = DATABASES[name]
            above = _without_occasions(key[: match.start()].split("/")) if database.numbered else ()
            return Reading(above, "", name, match.expand(database.eye), match.expand(database.subject))
    *folders, name = key.split("/")
    if sides := [index for index, folder in enumerate(folders) if SIDE_FOLDER.fullmatch(folder)]:
        side = folders.pop(sides[-1])
    else:
        side = match[1] if (match := SIDE_IN_NAME.search(f"{splitext(name)[0]}.")) else ""
    return Reading(_without_occasions(folders), side)


def automatic_labels(keys: Sequence[str], root: Sequence[str] = ()) -> tuple[list[Row], str]:
    """Each path's `eye` and `subject`, and a phrase that says where they came from.

    `root` holds the folders above the keys. They name the subject if the keys start at the sides.
    """
    readings = [read_path(key) for key in keys]
    if _is_ambiguous(readings):
        return [{"eye": "", "subject": ""} for _ in keys], ""
    if owner := _without_occasions(root)[-1:] * _is_one_person(keys, readings):
        readings = [reading._replace(folders=owner) if reading.side else reading for reading in readings]
    paths = [reading.folders for reading in readings if reading.folders and not reading.database]
    shared = len(commonprefix(paths))
    database_folders = {dirname(key) for key, reading in zip(keys, readings, strict=True) if reading.database}
    sided = {reading.folders for reading in readings if reading.side}
    rows, sources = [], Counter[str]()
    for key, reading in zip(keys, readings, strict=True):
        # A stray among a database's files, or among files that have sides, would give some eye a second name.
        stray = dirname(key) in database_folders or (
            not reading.side and (database_folders or reading.folders in sided)
        )
        if reading.database:
            source, row = f"{reading.database} names", {"eye": reading.eye, "subject": reading.subject}
        elif reading.folders and not stray:
            subject = reading.folders[min(shared, len(reading.folders) - 1)]
            source, row = "the folders", {"eye": reading.label, "subject": subject}
        else:
            source, row = "nothing (unlabelled)", {"eye": "", "subject": ""}
        rows.append(row)
        sources[source] += 1
    return rows, ", ".join(f"{source} for {count}" for source, count in sources.items())


def pattern_labels(key: str, pattern: re.Pattern[str]) -> Row | None:
    """Labels from the named groups of a pattern. With a `side`, the eye is the subject and the side."""
    match = pattern.search(as_key(key)) or pattern.search(key)
    if match is None:
        return None
    groups = match.groupdict("")
    side = groups.pop("side", "")
    if {"eye", "subject"} & set(groups):
        name = "/".join(filter(None, (groups.get("subject"), groups.get("eye"), side)))
        groups |= {"eye": name, "subject": groups.get("subject", groups.get("eye", ""))}
    return groups


def names_itself(key: str) -> bool:
    """Whether a file's name tells one image of a known database from all others, wherever it lies."""
    return bool(read_path(key.rpartition("/")[2]).database)


def _without_occasions(folders: Sequence[str]) -> tuple[str, ...]:
    return tuple(folder for folder in folders if folder and not OCCASION.fullmatch(folder))


def _is_one_person(keys: Sequence[str], readings: Sequence[Reading]) -> bool:
    """Whether there are only folders for the sides, with files that are named alike but for their numbers."""
    names = {(dirname(key), re.sub(r"\d+|\.\w+$", "", key)) for key in keys}
    in_folders = all("/" in key and reading.side for key, reading in zip(keys, readings, strict=True))
    return in_folders and not any(r.folders for r in readings) and len(names) == len(dict(names))


def _is_ambiguous(readings: Collection[Reading]) -> bool:
    """Whether two levels of folders could each be the subjects, or one number could stand for two people."""
    numbers = {(reading.subject, reading.folders, reading.database) for reading in readings if reading.database}
    if len({(subject, database) for subject, _, database in numbers}) < len(numbers):
        return True
    paths = list({reading.folders for reading in readings if reading.folders and not reading.database})
    start, end = len(commonprefix(paths)), len(commonprefix([path[::-1] for path in paths]))
    firsts = {path[start : start + 1] or path[-1:] for path in paths}
    lasts = {path[: len(path) - end][-1:] for path in paths}
    nested = any(len(path) == start for path in paths) and len(paths) > 1
    return nested or min(len(firsts), len(lasts)) < len(paths)
