"""iris-view: sample sets as a contact sheet."""

import heapq
from collections.abc import Sequence
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from iristools.errors import IrisError, UnreadableError
from iristools.files.images import IMAGE_SUFFIXES
from iristools.files.models import load_model
from iristools.files.output.kinds import SHEET_MARK
from iristools.files.output.publishing import published
from iristools.files.samples.sample import Sample
from iristools.files.sets import Counterparts, open_samples
from iristools.files.tables import number
from iristools.model import Model
from iristools.quality.local import local_quality
from iristools.runtime.run import Run, log
from iristools.sheets import Tile, contact_sheet, draw, with_quality

KINDS = ("images", "eyes", "strips")
WIDTH = 1500  # pixels, which the columns fill by default


def view(
    inputs: Sequence[Path],
    run: Run,
    *,
    limit: int,
    columns: int | None,
    size: int,
    in_order: bool,
    plain: bool,
    quality: bool,
) -> None:
    loose = all(path.suffix.lower() in IMAGE_SUFFIXES for path in inputs)
    first = open_samples(inputs if loose else inputs[:1], *KINDS)
    others = [Counterparts(path, *KINDS) for path in ([] if loose else inputs[1:])]
    shown = (sample for sample in first.samples if sample.row["status"] != "excluded")
    chosen = heapq.nsmallest(limit, shown, (lambda _: 0) if in_order else _confidence)
    if not chosen:
        raise IrisError("the input holds no samples")
    strips = [header.kind == "strips" for header in (first.header, *(other.header for other in others))]
    if quality and not any(strips):
        raise IrisError("--quality draws under strips; run iris-normalize first")
    model = load_model(None, "gmm") if quality else None
    rows = [[sample, *(other.find(sample) for other in others)] for sample in chosen]
    tiles = [[_tile(s, kind, size, plain, model) for s, kind in zip(row, strips, strict=True)] for row in rows]
    sheet = contact_sheet(tiles, columns or max(WIDTH // (size * (len(strips) + sum(strips))), 1))
    with published(run.output, "a contact sheet", inputs=run.reads) as file:
        if run.output and run.output.suffix.lower() in (".jpg", ".jpeg"):
            sheet.save(file, "JPEG", comment=SHEET_MARK)
        else:
            notes = PngInfo()
            notes.add_text("Comment", SHEET_MARK)
            sheet.save(file, "PNG", pnginfo=notes)
    log.info("drew %d samples", len(chosen))


def _confidence(sample: Sample) -> float:
    return -1 if not sample.ok else number(sample.row, "confidence") if sample.row.get("confidence") else 1


def _tile(sample: Sample, is_strip: bool, size: int, plain: bool, model: Model | None) -> Tile:
    confidence = sample.row.get("confidence")
    note = sample.row.get("reason") or (f"confidence {confidence}" if confidence else "")
    caption = f"{sample.key if len(sample.key) <= size // 6 else '…' + sample.key[-size // 6 :]}\n{note}"
    if sample.image is None:
        return None, caption, sample.ok
    try:
        mask = None if plain or sample.mask is None else sample.mask_pixels()
        picture = draw(sample.pixels(), mask, None if plain or is_strip else sample.geometry, size * (1 + is_strip))
    except UnreadableError as error:
        raise IrisError(f"{sample.key}: {error}") from None
    if model and is_strip:
        picture = with_quality(picture, local_quality(sample.strip(), model))
    return picture, caption, sample.ok
