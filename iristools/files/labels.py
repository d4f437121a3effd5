"""Whose eye an image shows, told from its path."""

import re
from collections import Counter
from collections.abc import Sequence
from posixpath import dirname

from iristools.files.tables import Row

# Each database's naming, and the eye and the subject that a match stands for.
DATABASES = {
    "CASIA v3 or v4": (r"(?P<e>S\d(?P<s>\d{3})[LR])\d\d", r"\g<e>", r"\g<s>"),
    "CASIA v1": (r"(?P<s>\d{3})_[12]_\d", r"\g<s>", r"\g<s>"),
    "IIT Delhi": (r"(?P<s>\d{3})/\d\d_(?P<side>[LR])", r"\g<s>/\g<side>", r"\g<s>"),
    "MMU 1": (r"(?P<s>\d+)/(?P<side>left|right)/[a-z_]+\d", r"\g<s>/\g<side>", r"\g<s>"),
    "MMU 2": (r"0*(?P<s>[1-9]\d*)/0*(?P=s)(?P<side>0[12])\d\d", r"\g<s>/\g<side>", r"\g<s>"),
    "UBIRIS v1": (r"Img_(?P<e>\d+)_\d_\d+", r"\g<e>", r"\g<e>"),
    "UBIRIS v2": (r"C(?P<e>\d+)_S\d_I\d+", r"\g<e>", r"\g<e>"),
    "ND-IRIS-0405 (no eyes: give --labels)": (r"(?P<s>\d{5})d\d+", "", r"\g<s>"),
}
NAMINGS = {
    name: (re.compile(rf"(?:^|/){pattern}\.\w+$"), eye, subject) for name, (pattern, eye, subject) in DATABASES.items()
}


def automatic_labels(keys: Sequence[str]) -> tuple[list[Row], str]:
    """Labels from a database's naming or else the parent path, and a phrase that says which were used."""
    found = [_database_labels(key) for key in keys]
    # Among a database's files, the parent path would give a stray file a second name for the same eye.
    database_folders = {dirname(key) for key, labels in zip(keys, found, strict=True) if labels}
    rows, sources = [], Counter[str]()
    for key, labels in zip(keys, found, strict=True):
        parent = "" if dirname(key) in database_folders else dirname(key)
        source = "the parent path" if parent else "nothing (unlabelled)"
        source, row = labels or (source, {"eye": parent, "subject": parent.split("/")[0]})
        rows.append(row)
        sources[source] += 1
    return rows, ", ".join(f"{source} for {count}" for source, count in sources.items())


def pattern_labels(key: str, pattern: re.Pattern[str]) -> Row | None:
    """Labels from the named groups of a pattern. With a `side`, the eye is the subject and the side."""
    match = pattern.search(key)
    if match is None:
        return None
    groups = match.groupdict("")
    side = groups.pop("side", "")
    if {"eye", "subject"} & set(groups):
        name = "/".join(filter(None, (groups.get("subject"), groups.get("eye"), side)))
        groups |= {"eye": name, "subject": groups.get("subject", groups.get("eye", ""))}
    return groups


def _database_labels(key: str) -> tuple[str, Row] | None:
    for name, (pattern, eye, subject) in NAMINGS.items():
        if match := pattern.search(key):
            return f"{name} names", {"eye": match.expand(eye), "subject": match.expand(subject)}
    return None
