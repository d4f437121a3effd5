"""Telling the eyes of a sequence apart, where one takes the place of another.

Frames that match form groups, which follow an eye through a glance by way of its neighbouring frames. Scores are
standard deviations of the impostors, and are judged against what a group's own frames reach.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from iristools.encoding.code import SIGMA, Arrays, Identity
from iristools.matching.codes import CodeComparator

LINK = 4.7  # at which a frame joins a group: one in a million for another eye
SAME = 3.0  # the mean between two groups from which they are one eye
TURNS, ALIKE = 4, 2.0  # groups that take so many turns are more likely sharp and blurred frames, so this mean will do
APART = 0.5  # of their own frames' mean, below which two groups differ
STRAY = 0.25  # likewise, below which a frame is not taken for its neighbours' eye
ESTABLISHED = 3  # frames that make a group more than a few poor ones
SLANT = 0.04  # the difference in foreshortening, about 25° from the front, beyond which one eye may not match itself
CLEAR = 0.85  # of the main eye's confidence, below which outlines are too poor to prove another eye
RECENT, SPREAD = 6, 18  # frames that a group remembers: its latest, and some from all its life
GROUPS = 12  # that are remembered, the smallest being forgotten first


class Glimpse(NamedTuple):
    """What is known of the eye in one frame."""

    code: Arrays
    slant: complex  # the pupil's foreshortening, and its direction
    confidence: float


@dataclass(eq=False)
class Group:
    size: int = 0
    recent: list[Glimpse] = field(default_factory=list)
    spread: list[Glimpse] = field(default_factory=list)
    stride: int = 1
    part_of: "Group | None" = None

    @property
    def frames(self) -> list[Glimpse]:
        return self.spread + self.recent

    @property
    def whole(self) -> "Group":
        return self.part_of.whole if self.part_of else self

    def add(self, glimpse: Glimpse) -> None:
        self.size += 1
        self.recent.append(glimpse)
        if len(self.recent) > RECENT:
            self._keep([self.recent.pop(0)][self.size % self.stride :])

    def absorb(self, other: "Group") -> None:
        self.size, other.part_of = self.size + other.size, self
        self._keep(other.frames)

    def _keep(self, glimpses: list[Glimpse]) -> None:
        self.spread += glimpses
        while len(self.spread) > SPREAD:
            self.spread, self.stride = self.spread[::2], 2 * self.stride


class Continuity:
    """Is shown each frame of a sequence in turn, and then says of each which eye it shows."""

    def __init__(self, encoder: Identity) -> None:
        self.encoder, self.groups, self.seen = encoder, list[Group](), list[Group | None]()

    def see(self, glimpse: Glimpse | None) -> None:
        """None for a frame that has no code."""
        self.seen.append(glimpse and self._joined(glimpse))

    def eyes(self, glimpses: Iterable[Glimpse | None]) -> Iterator[int | None]:
        """Given the same frames again: each one's eye, counted from 0, or None if it cannot be told."""
        eyes = self._distinct()
        known = [eyes.index(g.whole) if g and g.whole in eyes else None for g in self.seen]
        levels, current = [self._level(eye) for eye in eyes], next((n for n in known if n is not None), 0)
        for number, glimpse in zip(known, glimpses, strict=True):
            if number is None and glimpse and eyes:
                shares = [
                    self._scores([glimpse], eye.frames).max() / level for eye, level in zip(eyes, levels, strict=True)
                ]
                number = int(np.argmax(shares)) if max(shares) >= (APART if eyes[1:] else STRAY) else None
                yield number
            else:
                yield (current := current if number is None else number)

    def _joined(self, glimpse: Glimpse) -> Group:
        scores = self._scores([glimpse], [frame for group in self.groups for frame in group.frames])[0]
        shares = np.split(scores, np.cumsum([len(group.frames) for group in self.groups]))
        linked = [group for group, share in zip(self.groups, shares, strict=False) if share.max() >= LINK]
        group = max(linked, key=lambda group: group.size, default=Group())
        for other in linked:
            if other is not group:
                group.absorb(other)
        group.add(glimpse)
        others = sorted((g for g in self.groups if g not in linked), key=lambda g: min(g.size, ESTABLISHED))
        self.groups = [*others[len(others) >= GROUPS and others[0].size < ESTABLISHED :], group]
        return group

    def _distinct(self) -> list[Group]:
        """The groups that are eyes, in the order of their appearance."""
        eyes: list[Group] = []
        for group in sorted((g for g in self.groups if g.size >= ESTABLISHED), key=lambda group: -group.size):
            closest = max(eyes, key=lambda eye: self._scores(group.frames, eye.frames).mean(), default=None)
            if closest and self._are_one(group, closest):
                closest.absorb(group)
            elif not eyes or _would_have_matched(group, eyes[0]):
                eyes.append(group)
        order = [group.whole for group in dict.fromkeys(self.seen) if group]
        return sorted(eyes, key=order.index)

    def _are_one(self, group: Group, other: Group) -> bool:
        order = [seen.whole for seen in self.seen if seen and seen.whole in (group, other)]
        needed = ALIKE if len(list(groupby(order))) >= TURNS else SAME
        needed = min(needed, APART * min(self._level(group), self._level(other)))
        return bool(self._scores(group.frames, other.frames).mean() >= needed)

    def _level(self, group: Group) -> float:
        scores = self._scores(group.frames, group.frames)
        return max(float(scores[~np.eye(len(scores), dtype=bool)].mean()), 1)

    def _scores(self, ours: list[Glimpse], theirs: list[Glimpse]) -> np.ndarray:
        if not theirs:
            return np.empty((len(ours), 0))
        sides = (
            {name: np.concatenate([g.code[name] for g in side]) for name in side[0].code} for side in (ours, theirs)
        )
        comparison = CodeComparator.for_encoder(self.encoder, *sides).compare(
            np.arange(len(ours)), np.arange(len(theirs))
        )
        return np.nan_to_num((0.5 - comparison.distance) / SIGMA)


def _would_have_matched(group: Group, eye: Group) -> bool:
    """Whether two groups are seen so alike, and so clearly, that their not matching means another eye."""
    slants = [
        complex(np.median([g.slant.real for g in side.frames]), np.median([g.slant.imag for g in side.frames]))
        for side in (group, eye)
    ]
    ours, theirs = (np.median([glimpse.confidence for glimpse in side.frames]) for side in (group, eye))
    return abs(slants[0] - slants[1]) < SLANT and ours >= CLEAR * theirs
