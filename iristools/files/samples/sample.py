"""One sample: its manifest row and its pictures, which are decoded only when they are looked at."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.images import decode_colour, decode_image, decode_mask, encode_png, read_file
from iristools.files.pixels import clearest
from iristools.files.samples.columns import GEOMETRY, STATUSES
from iristools.files.tables import Row, number
from iristools.geometry import Circle, Eye, Geometry, Shape, Strip

Picture = Path | bytes | np.ndarray | None


@dataclass(frozen=True)
class Sample:
    row: Row
    image: Picture = None
    mask: Picture = None

    @property
    def key(self) -> str:
        return self.row["path"]

    @property
    def sequence(self) -> str:
        return self.row["sequence"]

    @property
    def ok(self) -> bool:
        return self.row["status"] == "ok"

    @property
    def geometry(self) -> Geometry | None:
        return parse_geometry(self.row) if any(self.row.get(column) for column in GEOMETRY) else None

    @property
    def native_r(self) -> float:
        """The iris radius that the image's information supports; infinite if the row does not say."""
        return next((number(self.row, column) for column in ("native_r", "iris_r") if self.row.get(column)), math.inf)

    @property
    def enlarged(self) -> float:
        """How many times larger the image is than its information supports."""
        return number(self.row, "enlarged") if self.row.get("enlarged") else 1

    def random(self, seed: int) -> np.random.Generator:
        """Random numbers that depend on the sample, and not on its place in the run."""
        return np.random.default_rng([seed, int(capture_hash(self.key, b""), 16)])

    def resized(self, before: Shape, image: np.ndarray) -> "Sample":
        """The sample with its image at another size. The mask keeps its own resolution."""
        scale = max(image.shape) / max(before)
        sample = replace(self, image=image).noting(enlarged=max(self.enlarged * scale, 1))
        if (geometry := self.geometry) is None:
            return sample
        geometry = geometry.resized(before, image.shape)
        return sample.located(geometry).noting(native_r=min(self.native_r, geometry.iris.r))

    def pixels(self) -> np.ndarray:
        return self.image if isinstance(self.image, np.ndarray) else decode_image(_content(self.image))

    def iris_pixels(self) -> np.ndarray:
        """As `pixels`, but of a colour file the channel that shows an iris best."""
        return self.image if isinstance(self.image, np.ndarray) else clearest(decode_colour(_content(self.image)))

    def mask_pixels(self) -> np.ndarray:
        return self.mask if isinstance(self.mask, np.ndarray) else decode_mask(_content(self.mask))

    def eye(self) -> Eye:
        if (geometry := self.geometry) is None:
            raise IrisError("the iris has not been found yet; run iris-prep first")
        image = self.pixels()
        mask = geometry.ring(image.shape) if self.mask is None else self.mask_pixels()
        return Eye(image, mask, geometry, self.native_r)

    def strip(self) -> Strip:
        image = self.pixels()
        mask = np.ones(image.shape, bool) if self.mask is None else self.mask_pixels()
        if mask.shape != image.shape:
            raise IrisError("the strip and its mask differ in size")
        return Strip(image, mask, self.native_r)

    def noting(self, **columns: str | float) -> "Sample":
        """The sample with other values in some columns."""
        return replace(self, row=self.row | {name: cell(value) for name, value in columns.items()})

    def located(self, geometry: Geometry) -> "Sample":
        return self.noting(**geometry_columns(geometry))

    def holding(self, content: Eye | Strip) -> "Sample":
        sample = replace(self, image=content.image, mask=content.mask)
        return sample.located(content.geometry) if isinstance(content, Eye) else sample

    def failed(self, reason: str) -> "Sample":
        return self.noting(status="failed", reason=reason)

    def bare(self) -> "Sample":
        return Sample(self.row)

    def loaded(self) -> "Sample":
        """The sample with its files in memory, and with a capture if it comes straight from a source."""
        image, mask = (read_file(p) if isinstance(p, Path) else p for p in (self.image, self.mask))
        sample = Sample(self.row, image, mask)
        if self.row.get("capture") or not isinstance(image, bytes):
            return sample
        return sample.noting(capture=capture_hash(self.key, image))

    def packed(self, *, compress: bool) -> "Sample":
        """The sample with its pictures as PNG bytes, and their names in its row."""
        image, mask = (None if picture is None else _png(picture, compress) for picture in (self.image, self.mask))
        return Sample(self.row, image, mask).named()

    def named(self) -> "Sample":
        """The sample with the names in its row under which its pictures are stored."""
        name = self.row.get("image", "").removeprefix("images/")
        if not name.endswith(".png"):
            name = f"{self.key}.png"
        pictures = ("image", self.image), ("mask", self.mask)
        return self.noting(**{kind: "" if picture is None else f"{kind}s/{name}" for kind, picture in pictures})


def new_sample(key: str, image: Picture = None, **columns: str) -> Sample:
    return Sample({"path": key, "sequence": key, "status": "ok"} | columns, image)


def stored_sample(row: Row, image: Picture, mask: Picture) -> Sample:
    """A sample from a manifest, which a person may have written or edited."""
    status = row.get("status", "").lower() or "ok"
    if not row.get("path"):
        raise IrisError("a row has no path")
    if status not in STATUSES:
        raise IrisError(f"{row['path']} has the status {status!r}; use one of {', '.join(STATUSES)}")
    if status == "ok" and image is None:
        raise IrisError(f"{row['path']} is ok but has no image")
    return Sample(row | {"status": status, "sequence": row.get("sequence") or row["path"]}, image, mask)


def capture_hash(key: str, source: bytes) -> str:
    return hashlib.sha256(key.encode() + b"\0" + source).hexdigest()[:16]


def cell(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def parse_circle(row: Row, name: str) -> Circle:
    x, y, r = (number(row, f"{name}_{part}") for part in "xyr")
    terms = row.get(f"{name}_shape", "").split()
    if r <= 0 or len(terms) % 2:
        raise IrisError(f"{name}_r must be positive, and {name}_shape must hold pairs of numbers")
    return Circle(x, y, r, tuple(number({f"{name}_shape": term}, f"{name}_shape") for term in terms))


def parse_geometry(row: Row) -> Geometry:
    geometry = Geometry(parse_circle(row, "pupil"), parse_circle(row, "iris"))
    if geometry.pupil.r >= geometry.iris.r:
        raise IrisError("pupil_r must be smaller than iris_r")
    return geometry


def geometry_columns(geometry: Geometry) -> Row:
    row: Row = {}
    for name, circle in (("pupil", geometry.pupil), ("iris", geometry.iris)):
        row |= {f"{name}_{part}": cell(getattr(circle, part)) for part in "xyr"}
        row[f"{name}_shape"] = " ".join(map(cell, circle.shape))
    return row


def _content(picture: Path | bytes | None) -> bytes:
    return read_file(picture) if isinstance(picture, Path) else picture or b""


def _png(picture: Path | bytes | np.ndarray, compress: bool) -> bytes:
    if isinstance(picture, np.ndarray):
        return encode_png(picture, compress=compress)
    data = _content(picture)
    return data if data.startswith(b"\x89PNG") else encode_png(decode_image(data), compress=compress)
