"""Circles and masks that users bring: our CSV, and the files of OSIRIS, USIT and IRISSEG-CC."""

import cmath
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from os.path import commonprefix
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.foreign.names import ByName, stem
from iristools.files.samples.columns import GEOMETRY
from iristools.files.samples.sample import parse_circle, parse_geometry
from iristools.files.suffixes import IMAGE_SUFFIXES
from iristools.files.tables import TITLE_LINES, Row, as_key, find_header, number, read_by_path, read_table
from iristools.geometry import Circle, Geometry, Shape, fit_contour

LIDS = ("upper_lid", "lower_lid")
OPTIONAL = (*(f"{lid}_{part}" for lid in LIDS for part in "xyr"), "pupil_shape", "iris_shape")
USIT_SIDES = ("inner", "outer")
CAHT = tuple(f"{side}.{part}" for side in USIT_SIDES for part in "xyr")
WAHET = tuple(f"{side}.{part}" for side in USIT_SIDES for part in ("x", "y", "width", "height", "angle"))
LID_FILES = "_eyelids_circles.mat"
CONTOUR_HARMONICS = 4


@dataclass(frozen=True)
class Annotation:
    geometry: Geometry | None  # None where the other program found no iris
    lids: tuple[Circle, ...] = ()  # inside all of which the eye is open

    def mask(self, shape: Shape) -> np.ndarray:
        assert self.geometry
        return np.logical_and.reduce([self.geometry.ring(shape), *(lid.covers(shape) for lid in self.lids)])


class Circles:
    """The annotations in a CSV file, a USIT log, or a folder of OSIRIS or IRISSEG-CC files."""

    def __init__(self, path: Path, root: Sequence[str] = ()) -> None:
        """`root` holds the folders above the images' keys."""
        self.path = path
        self._rows: dict[str, Row] = {}
        self._foreign: ByName[Path | Row] = ByName([])
        self._lids: ByName[Path] = ByName([])
        if path.is_dir():
            discs = [entry for entry in _named(path, ".mat") if not entry[1].name.endswith(LID_FILES)]
            self._lids = ByName(_below_shared_folders(_named(path, LID_FILES)), root)
            self._foreign = ByName([*_named(path, "_para.txt"), *_below_shared_folders(discs)], root)
        elif path.is_file() and (columns := _usit_columns(path)):
            rows = read_table(path, ("filename", *columns))
            self._foreign = ByName(((stem(row["filename"]), row) for row in rows), root, elsewhere=True)
        else:
            self._rows = read_by_path(path, GEOMETRY, OPTIONAL)

    def entry(self, key: str) -> Path | Row | None:
        return self._rows.get(as_key(key)) or self._foreign.find(key)

    def find(self, key: str) -> Annotation:
        entry = self.entry(key)
        if entry is None:
            raise IrisError(f"{self.path}: no circles for {key}; add them, with paths relative to the input")
        try:
            if isinstance(entry, Path):
                return _irisseg(entry, self._lids.find(key)) if entry.suffix == ".mat" else _osiris(entry)
            return _from_row(entry) if self._rows else _usit(entry)
        except (IrisError, ValueError, LookupError, OSError) as error:
            source = entry if isinstance(entry, Path) else self.path
            raise IrisError(f"{source}: cannot read the circles of {key}: {error}") from None


def mask_files(folder: Path, root: Sequence[str] = ()) -> ByName[Path]:
    """The masks in a folder, named as their images are, or as OSIRIS names them."""
    if not folder.is_dir():
        raise IrisError(f"{folder}: not a folder of masks")
    files = [(stem(name), path) for name, path in _named(folder, "") if path.suffix.lower() in IMAGE_SUFFIXES]
    return ByName(((name.removesuffix("_mask"), path) for name, path in files), root)


def _named(folder: Path, ending: str) -> list[tuple[str, Path]]:
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(ending)]
    paths = list(filter(Path.is_file, paths))  # and no FIFO
    return [(path.relative_to(folder).as_posix().removesuffix(ending), path.absolute()) for path in paths]


def _below_shared_folders(named: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
    """IRISSEG-CC keeps each kind of file in folders of its own."""
    shared = len(commonprefix([name.split("/")[:-1] for name, _ in named]))
    return [(name.split("/", shared)[-1], path) for name, path in named]


def _usit_columns(path: Path) -> tuple[str, ...] | None:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, TITLE_LINES))
    return next((columns for columns in (CAHT, WAHET) if find_header(lines, columns)), None)


def _from_row(row: Row) -> Annotation:
    if not any(row[column] for column in GEOMETRY):
        return Annotation(None)
    lids = [lid for lid in LIDS if any(row.get(f"{lid}_{part}") for part in "xyr")]
    return Annotation(parse_geometry(row), tuple(parse_circle(row, lid) for lid in lids))


def _usit(row: Row) -> Annotation:
    def boundary(side: str) -> Circle:
        x, y = number(row, f"{side}.x"), number(row, f"{side}.y")
        if f"{side}.r" in row:
            return Circle(x, y, number(row, f"{side}.r"))
        width, height, degrees = (number(row, f"{side}.{part}") for part in ("width", "height", "angle"))
        bulge = cmath.rect((width - height) / (width + height or 1), 2 * math.radians(degrees))
        return Circle(x, y, (width + height) / 4, (round(bulge.real, 5), round(bulge.imag, 5)))

    return _plausible(*sorted(map(boundary, USIT_SIDES), key=lambda circle: circle.r))  # caht calls the iris "inner"


def _osiris(path: Path) -> Annotation:
    """Two counts, then the pupil's and the iris's contour as triples x y θ."""
    values = np.array(path.read_text().split(), float)
    points = values[2:].reshape(int(values[0] + values[1]), 3)
    pupil, iris = (fit_contour(p[:, 0], p[:, 1], count=CONTOUR_HARMONICS) for p in np.split(points, [int(values[0])]))
    return _plausible(pupil, iris)


def _irisseg(path: Path, lids: Path | None) -> Annotation:
    """One-based: centres as [row, column] in MAT v7.3, and the lids as [x, y, r] in MAT v5."""
    import h5py
    from scipy.io import loadmat

    with h5py.File(path) as file:
        values = [
            np.r_[np.ravel(file[f"CC_{name}"])[::-1], np.ravel(file[f"RADIO_{name}"])] for name in ("PUPIL", "SCLERA")
        ]
    if lids:
        stored = loadmat(lids)
        values += [np.ravel(stored[f"{side}_eyelid"]) for side in ("upper", "lower")]
    pupil, iris, *rest = (Circle(float(x) - 1, float(y) - 1, float(r)) for x, y, r in values)
    return Annotation(Geometry(pupil, iris), tuple(rest))


def _plausible(pupil: Circle, iris: Circle) -> Annotation:
    return Annotation(Geometry(pupil, iris) if 0 < pupil.r < iris.r else None)
