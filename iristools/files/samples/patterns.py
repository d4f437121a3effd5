"""Refusing labels that settle nothing, and suggesting the `--pattern` for each way to read a layout."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from posixpath import splitext

from iristools.errors import IrisError
from iristools.files.samples.labels import FRAME, SIDE_IN_NAME, pattern_labels
from iristools.files.tables import as_key
from iristools.identity import SIDE_FOLDER, identity

ANY, SUBJECT, SIDE = "[^/]+", "(?P<subject>[^/]+)", "(?P<side>[^/]+)"


def check_labels(eyes: Iterable[str], keys: Iterable[str]) -> None:
    """Refuse labels that cannot say of every pair whether it is genuine. `keys` are the samples' paths, if known."""
    labels = set(map(identity, eyes))
    if "" in labels:
        problem = "some samples have no eye; label them with --labels or --pattern, here or in iris-prep"
        raise IrisError("\n".join([problem, *suggestions(keys)]))
    for label in labels:
        subject, _, side = label.rpartition("/")
        if subject in labels and SIDE_FOLDER.fullmatch(side):
            what = "videos of two eyes" if side == "eye0" else f"both eyes, as in {label},"
            raise IrisError(f"{subject} labels {what} and samples of one; tell the eyes apart with --labels")


def check_tracks(eyes: Mapping[str, str]) -> None:
    """Refuse labels, given by sample, that make one eye of two that a video shows."""
    tracks: dict[tuple[str, str], str] = {}
    for key, eye in eyes.items():
        if (frame := FRAME.search(key)) and tracks.setdefault((key[: frame.start()], eye), frame[1]) != frame[1]:
            remedy = "give each a row in --labels, or end the --pattern in .*/(?P<side>eye[^/]+)"
            raise IrisError(f"{key[: frame.start()]} shows two eyes, which both have the label {eye}; {remedy}")


def suggestions(keys: Iterable[str]) -> list[str]:
    """Lines for a message: each reading that tells some of these paths apart, with its option."""
    paths = sorted({FRAME.sub("", as_key(key)) for key in keys})
    if not paths:
        return []
    lines: dict[tuple[str, ...], str] = {}
    for pattern in _candidates(paths):
        eyes = tuple((pattern_labels(path, re.compile(pattern)) or {}).get("eye", "") for path in paths)
        if all(eyes) and 1 < len(set(eyes)) < len(eyes):
            lines.setdefault(eyes, f"  if {paths[0]} shows the eye {eyes[0]}: --pattern {shlex.quote(pattern)}")
    return list(lines.values()) or ["  no --pattern fits all the paths: give --labels, or leave out the strays"]


def _candidates(paths: list[str]) -> list[str]:
    depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
    typical = [path.split("/") for path in paths if path.count("/") == depth]
    levels = [SIDE if all(SIDE_FOLDER.fullmatch(p[level]) for p in typical) else ANY for level in range(depth)]
    words = {match and match[1] for p in typical for match in [SIDE_IN_NAME.search(f"{splitext(p[-1])[0]}.")]}
    side = ""
    if SIDE not in levels and None not in words:
        side = f"(?<![A-Za-z])(?P<side>{'|'.join(sorted(map(str, words), reverse=True))})(?![A-Za-z])"
    name = side and f"[^/]*?{side}"
    free = [level for level in range(depth) if levels[level] == ANY]
    chosen = [[*levels[:level], SUBJECT, *levels[level + 1 :], name] for level in free]
    if len(free) > 1 and free[-1] - free[0] == len(free) - 1:  # all the folders together
        chosen.append(
            [*levels[: free[0]], f"(?P<subject>{'/'.join([ANY] * len(free))})", *levels[free[-1] + 1 :], name]
        )
    chosen.append([*levels, f"(?P<subject>[^/_. -]+)[_. -]{name}"])  # the start of the file's name
    return ["^" + "/".join(parts) for parts in chosen]
