"""iris-view: sample sets, or pairs from them, as a contact sheet."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from iristools.errors import IrisError, UnreadableError, UnusableError
from iristools.files.counterparts import Counterparts
from iristools.files.models import load_model
from iristools.files.output.pictures import encode_picture, picture_format
from iristools.files.output.publishing import published
from iristools.files.samples.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.sources import STDIN
from iristools.files.suffixes import IMAGE_SUFFIXES
from iristools.files.tables import as_key, number, read_table
from iristools.quality.local import local_quality
from iristools.runtime.run import Run, log
from iristools.sheets import Tile, contact_sheet, draw, with_disagreement, with_quality

KINDS = ("images", "eyes", "strips")
WIDTH = 1500  # pixels, which the columns fill by default
LETTER = 6  # pixels of a caption's width
SIDES = ("probe", "reference")


@dataclass(frozen=True)
class ViewOptions:
    limit: int
    columns: int | None
    size: int
    in_order: bool
    plain: bool
    quality: bool
    pairs: Path | None


def view(inputs: Sequence[Path], options: ViewOptions, run: Run) -> None:
    with published(run.output, "a contact sheet", inputs=run.reads) as file:
        rows = _pairs(inputs or [STDIN], options.pairs, options) if options.pairs else _samples(inputs, options)
        if not rows:
            raise IrisError("the input holds nothing to draw")
        width = sum(options.size if picture is None else picture.shape[1] for picture, _, _ in rows[-1])
        sheet = contact_sheet(rows, options.columns or max(WIDTH // max(width, options.size), 1))
        file.write(
            encode_picture(np.asarray(sheet), picture_format(run.output, run.picture) or ".png", "a contact sheet")
        )
    log.info("drew %d %s", len(rows), "pairs" if options.pairs else "samples")


def _samples(inputs: Sequence[Path], options: ViewOptions) -> list[list[Tile]]:
    loose = all(path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir() for path in inputs)
    first = open_samples(inputs if loose else inputs[:1], *KINDS)
    others = [Counterparts(path, *KINDS) for path in ([] if loose else inputs[1:])]
    shown = (sample for sample in first.samples if sample.row["status"] != "excluded")
    chosen = heapq.nsmallest(options.limit, shown, (lambda _: 0) if options.in_order else _confidence)
    kinds = [header.kind for header in (first.header, *(other.header for other in others))]
    if options.quality and "strips" not in kinds:
        raise IrisError("--quality draws under strips; run iris-normalize first")
    columns = [chosen, *(_beside(chosen, other) for other in others)]
    return [[_tile(s, kind, options) for s, kind in zip(row, kinds, strict=True)] for row in zip(*columns, strict=True)]


def _beside(chosen: Sequence[Sample], other: Counterparts) -> list[Sample | None]:
    """Each sample's own in another set, or its fused sequence, or a frame of it. Unrelated sets go by their order."""
    frames = {s.sequence: s for s in reversed(other.samples.values()) if s.ok}
    found = [next(iter(other.candidates(s.key) or other.candidates(s.sequence)), frames.get(s.key)) for s in chosen]
    return found if any(found) else list(islice([*other.samples.values(), *found], len(chosen)))


def _confidence(sample: Sample) -> float:
    return -1 if not sample.ok else number(sample.row, "confidence") if sample.row.get("confidence") else 1


def _tile(sample: Sample | None, kind: str, options: ViewOptions, note: str = "") -> Tile:
    if sample is None:
        return None, "not in this set", False
    confidence, room, is_strip = sample.row.get("confidence"), options.size // LETTER, kind == "strips"
    note = sample.row.get("reason") or note or (f"confidence {confidence}" if confidence else "")
    caption = f"{sample.key if len(sample.key) <= room else '…' + sample.key[-room:]}\n{note}"
    if sample.image is None:
        return None, caption, sample.ok
    try:
        mask = None if options.plain or sample.mask is None else sample.mask_pixels()
        geometry = None if options.plain or is_strip else sample.geometry
        picture = draw(sample.pixels(), mask, geometry, options.size * (1 + is_strip))
    except UnreadableError as error:
        raise IrisError(f"{sample.key}: {error}") from None
    if options.quality and is_strip:
        picture = with_quality(picture, local_quality(sample.strip(), load_model(None, "gmm")))
    return picture, caption, sample.ok


def _pairs(inputs: Sequence[Path], path: Path, options: ViewOptions) -> list[list[Tile]]:
    """As for iris-match, two inputs are the references and the probes."""
    if inputs[2:]:
        raise IrisError("--pairs takes one set, or the references and the probes")
    pairs, sets = list(islice(read_table(path, SIDES), options.limit)), []
    wanted = {as_key(pair[side]) for pair in pairs for side in SIDES}
    for source in (open_samples([given], "eyes", "strips") for given in inputs):
        sets.append((source.header.kind, {as_key(s.key): s for s in source.samples if as_key(s.key) in wanted}))
    rows = []
    for pair in pairs:
        sides = [
            (kind, samples.get(as_key(pair[side])))
            for side, (kind, samples) in zip(SIDES, (sets[-1], sets[0]), strict=True)
        ]
        if missing := [pair[side] for side, (_, sample) in zip(SIDES, sides, strict=True) if sample is None]:
            raise IrisError(f"{path}: {missing[0]!r} is not in the set; give the samples that were matched")
        tiles = [_tile(sample, kind, options, sample.row.get("eye", "")) for kind, sample in sides if sample]
        rows.append([*tiles, _in_register([(kind, sample) for kind, sample in sides if sample], options)])
    return rows


def _in_register(sides: Sequence[tuple[str, Sample]], options: ViewOptions) -> Tile:
    """The probe's strip turned onto the reference's, and where their default codes disagree."""
    from iristools.api.chain import encode
    from iristools.encoding.learned import BANDS
    from iristools.matching.disagreement import disagreement
    from iristools.matching.template import compare
    from iristools.rubbersheet import normalize

    try:
        if not all(sample.ok for _, sample in sides):
            raise UnusableError("a sample failed")
        strips = [sample.strip() if kind == "strips" else normalize(sample.eye()) for kind, sample in sides]
        probe, reference = map(encode, strips)
    except UnusableError as error:
        return None, f"not compared: {error}", False
    result, band = compare(probe, reference), list(BANDS)[min(t.arrays["bands"][0] for t in (probe, reference)) - 1]
    turns = -round(result.rotation * strips[0].image.shape[1] / 360), 0
    pictures = [
        draw(np.roll(s.image, turn, 1), None if options.plain else np.roll(s.mask, turn, 1), None, 2 * options.size)
        for s, turn in zip(strips, turns, strict=True)
    ]
    differing = disagreement(
        probe, reference, result.rotation, load_model(None, "code").parts[band]["arguments"]["rows"]
    )
    caption = f"distance {result.distance:.3f}, turned by {result.rotation:g}°\n{result.bits} bits of band {band}"
    return with_disagreement(pictures, differing), caption, True
