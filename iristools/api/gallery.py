"""A template file as an object."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from iristools.encoding.code import Identity
from iristools.errors import IrisError
from iristools.files.header import Header
from iristools.files.output.publishing import output_lock, published, replacing
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.sample import capture_hash
from iristools.files.tables import Row
from iristools.files.templates import check_columns, open_template_file, write_collection
from iristools.matching.collection import PREFIX, Collection, Part
from iristools.matching.comparison import NOBODY
from iristools.matching.joining import chosen_by, extended
from iristools.matching.search import MatchOptions, Search
from iristools.matching.template import Template, check_alike
from iristools.registry import Setting
from iristools.rules import parse_rule


@dataclass(frozen=True)
class Candidate:
    """One answer of a search.

    Attributes:
        name: The reference's path, or with `by` its sequence, eye or subject.
        eye: Its label; with `by="subject"`, the subject.
        distance: Lower is more alike.
        rotation: Degrees by which the probe is turned against it, clockwise on screen.
        match: The decision, if the search was given `fmr` or `fpir`.
    """

    name: str
    eye: str
    distance: float
    rotation: float
    match: bool | None


class Gallery:
    """Templates of one encoder with their labels, as `iris-encode` writes them. `Gallery()` is an empty one."""

    def __init__(self) -> None:
        self._header = Header("templates")
        self._stored: Collection | None = None
        self._added: list[tuple[Row, Template]] = []

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Gallery":
        """Open a template file. It is mapped, not read, and later changes to the file do not show."""
        gallery = cls()
        _, gallery._header, gallery._stored = open_template_file(Path(path))
        return gallery

    @classmethod
    @contextmanager
    def editing(cls, path: str | PathLike[str]) -> Iterator["Gallery"]:
        """Open a template file, and save it if the block ends well. Other editors wait, so no change is lost."""
        with output_lock(Path(path), wait=True):
            yield (gallery := cls.open(path))
            with replacing(Path(path)) as file:
                write_collection(file, gallery._header, gallery._templates())

    def save(self, path: str | PathLike[str]) -> None:
        """Write a template file, which appears whole and replaces only another template file."""
        with published(Path(path), "templates") as file:
            write_collection(file, self._header, self._templates())

    @property
    def encoder(self) -> Identity:
        """That of all its templates."""
        return self._added[0][1].encoder if self._added else self._templates().encoder

    def __len__(self) -> int:
        return len(self._templates()) if self._added or self._stored is not None else 0

    def __getitem__(self, index: int) -> Template:
        """One template, by its place."""
        chosen = np.zeros(len(self), bool)
        chosen[index] = True
        return Template(self.encoder, self._templates().where(chosen).arrays())

    def column(self, name: str) -> list[str]:
        """A column of the manifest, such as "path", "eye" or "subject", with a text for each template."""
        return self._templates().column(name).tolist() if len(self) else []

    def add(self, template: Template, path: str, *, eye: str = "", subject: str = "", **columns: str) -> None:
        """Add a template. One of another encoder is refused.

        Args:
            template: From `encode`.
            path: Its key. If another template has that, it becomes a~2.png for a.png.
            eye: Its identity.
            subject: The person. By default the part of `eye` before a slash.
            **columns: Further text to keep with it.
        """
        if self._added or self._stored is not None:
            check_alike(self.encoder, template.encoder)
        check_columns(columns)
        self._added.append((_row(template, path, eye=eye, subject=subject or eye.split("/")[0], **columns), template))

    def select(self, *rules: str) -> "Gallery":
        """A new gallery of the templates for which all the rules hold, as in `select("subject==anna")`."""
        gallery, templates = Gallery(), self._templates()
        gallery._header, gallery._stored = (
            self._header,
            templates.where(chosen_by(templates, [*map(parse_rule, rules)])),
        )
        return gallery

    def remove(self, rule: str, *rules: str) -> int:
        """Remove the templates for which all the rules hold, and give their number."""
        chosen = chosen_by(templates := self._templates(), [*map(parse_rule, (rule, *rules))])
        self._stored = templates.where(~chosen)
        return int(chosen.sum())

    def search(
        self,
        *probes: Template,
        top: int = 5,
        by: str | None = None,
        fmr: float | None = None,
        fpir: float | None = None,
        **options: Setting,
    ) -> list[Candidate]:
        """Find the closest references, as `iris-match --top` does.

        Args:
            *probes: A template; with `by`, perhaps several of the same eye or person.
            top: How many to give, closest first.
            by: "sequence", "eye" or "subject": let the closest of each stand for all its templates.
            fmr: Decide each match at this false match rate.
            fpir: Or decide them so that this share of the searches for people who are not enrolled finds anyone.
            **options: As for `compare`.
        """
        if not probes or (probes[1:] and not by) or (fmr and fpir):
            raise IrisError("give one probe, or several with `by`, and at most one of `fmr` and `fpir`")
        check_alike(self.encoder, probes[0].encoder)
        rows = [
            {"path": str(i), "sequence": "?", "eye": "?", "subject": "?", "status": "ok"} for i in range(len(probes))
        ]
        sides = self._templates(), _collected(list(zip(rows, probes, strict=True)))
        search = Search(sides, MatchOptions(by=by, top=top, fmr=fmr, fpir=fpir, settings=options))
        (result,) = search.ranked(map(search.compare_tile, search.tiles(range(1))))
        scores = result.scores.at(result.scores.reference != NOBODY)
        decisions = search.matches(scores).tolist() if fmr or fpir else [None] * len(scores.probe)
        distances, rotations = (
            scores.comparison.distance.tolist(),
            scores.comparison.rotation.astype(float).round(2).tolist(),
        )
        named = search.references.table[scores.reference].rows()
        return [Candidate(*names, *rest) for names, *rest in zip(named, distances, rotations, decisions, strict=True)]

    def _templates(self) -> Collection:
        """What was added is joined only now, so that adding many takes no longer for each."""
        for run in _without_repeats(self._added):
            self._stored = _collected(run) if self._stored is None else extended(self._stored, _collected(run))
        self._added = []
        if self._stored is None:
            raise IrisError("the gallery is empty; add a template first")
        return self._stored


def _row(template: Template, path: str, **columns: str) -> Row:
    content = b"".join(array.tobytes() for array in template.arrays.values())
    row = {"path": path, "sequence": path, "capture": capture_hash(path, content), "status": "ok"}
    return dict.fromkeys(COLUMNS, "") | row | columns


def _collected(items: list[tuple[Row, Template]]) -> Collection:
    rows, templates = zip(*items, strict=True)
    for template in templates:
        check_alike(templates[0].encoder, template.encoder)
    arrays = {name: np.array([row.get(name, "") for row in rows]) for name in dict.fromkeys(n for r in rows for n in r)}
    arrays |= {PREFIX + name: np.concatenate([t.arrays[name] for t in templates]) for name in templates[0].arrays}
    return Collection(templates[0].encoder, [Part(arrays)])


def _without_repeats(items: list[tuple[Row, Template]]) -> list[list[tuple[Row, Template]]]:
    """Sets in which no path comes twice: all the first comings, all the second, and so on."""
    comings, runs = Counter[str](), defaultdict[int, list](list)
    for item in items:
        comings[item[0]["path"]] += 1
        runs[comings[item[0]["path"]]].append(item)
    return list(runs.values())
