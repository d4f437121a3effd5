"""Joining collections that were made apart, and cutting them by rules."""

from collections.abc import Sequence

import numpy as np

from iristools.errors import IrisError
from iristools.keys import MARK, Names
from iristools.matching.collection import Collection, Part
from iristools.matching.template import check_alike
from iristools.rules import Rule

KEYS = ("path", "sequence", "capture")


def extended(earlier: Collection, later: Collection) -> Collection:
    """Both as one. Of the later, what is already there is left out, and a name that comes again is changed."""
    check_alike(earlier.encoder, later.encoder)
    ours, theirs = ([collection.column(name) for name in KEYS] for collection in (earlier, later))
    # Of a million names, only the few that could clash are made into Python's strings.
    near = np.isin(ours[0], theirs[0]) | np.isin(ours[1], theirs[1])
    near |= (np.strings.find(ours[0], MARK) >= 0) | (np.strings.find(ours[1], MARK) >= 0)
    names = Names()
    for row in zip(*(column[near].tolist() for column in ours), strict=True):
        names.admit(*row)
    names.next_set()
    rows = list(zip(*(column.tolist() for column in theirs), strict=True))
    admitted = [names.admit(*row) for row in rows]
    later = later.where(np.array([found is not None for found in admitted], bool))
    if any(found and found != row[:2] for found, row in zip(admitted, rows, strict=True)):
        paths, sequences = map(np.array, zip(*filter(None, admitted), strict=True))
        arrays = {name: later.column(name) for name in later.names} | {"path": paths, "sequence": sequences}
        later = Collection(later.encoder, [Part(arrays)])
    return Collection(earlier.encoder, [*earlier.parts, *later.parts])


def chosen_by(templates: Collection, rules: Sequence[Rule]) -> np.ndarray:
    """For each template, whether all the rules hold."""
    chosen = np.ones(len(templates), bool)
    for rule in rules:
        if rule.column not in templates.columns:
            raise IrisError(f"there is no column {rule.column}; there are {', '.join(templates.columns)}")
        cells = templates.column(rule.column)
        chosen &= np.fromiter(map(rule.holds, map(str, cells)), bool, len(cells))
    return chosen
