"""Name the published masks of IIT Delhi or MMU 1 as their images are named, and fit circles to them.

Usage: annotate.py iitd|mmu IMAGES MASKS OUTPUT

OUTPUT gets masks/ and circles.csv, for `iris-prep --masks --circles`. The masks are their makers' work; the
circles are computed from them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.measure import CircleModel, ransac

from iristools.files.images import decode_image, decode_mask, encode_png
from iristools.files.samples.sample import geometry_columns
from iristools.files.tables import write_table
from iristools.geometry import Circle, Geometry, fit_circle, fit_contour


def iitd(images: Path, masks: Path) -> Iterator[tuple[Path, Path]]:
    by_number = {(path.stem[10:13], path.stem[-2:]): path for path in masks.rglob("OperatorA_*.tiff")}
    for image in sorted(images.glob("[0-9]*/*.bmp")):
        yield image, by_number[image.parent.name, image.stem[:2]]


def mmu(images: Path, masks: Path) -> Iterator[tuple[Path, Path]]:
    """The masks have left and right swapped, and do not skip the missing subject 4."""
    for side, other in (("left", "right"), ("right", "left")):
        for folder in sorted(images.glob(f"*/{side}")):
            subject = int(folder.parent.name)
            for index, image in enumerate(sorted(folder.glob("*.bmp")), 1):
                yield image, masks / str(subject - (subject > 4)) / other / f"{index}.bmp"


def consensus(points: np.ndarray, allowed, tolerance: float) -> np.ndarray:
    """The points on the allowed circle that holds the most of them."""

    def valid(model: CircleModel, _) -> bool:
        return bool(model) and allowed(Circle(*model.center, model.radius))

    model, on = ransac(points, CircleModel, 3, tolerance, is_model_valid=valid, max_trials=150, rng=0)
    if not model:
        raise ValueError("no circle fits")
    return points[on]


def fit(image: np.ndarray, mask: np.ndarray) -> Geometry:
    padded = np.pad(mask, 1, "edge")
    across = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])[:, ::-1] - (0.5, 0)
    down = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])[:, ::-1] - (0, 0.5)
    edge = np.concatenate([across, down])
    hull = cv2.convexHull(edge.astype(np.float32))
    depth = np.array([cv2.pointPolygonTest(hull, point, True) for point in edge.tolist()])
    half_width = np.ptp(edge[:, 0]) / 2
    grey = cv2.erode(image, np.ones((5, 5)))[tuple(np.clip(edge, 0, None).astype(int).T[::-1].clip(0, [[239], [319]]))]
    inner = edge[(depth > 0.08 * half_width) & (grey < np.median(image[mask]) * 0.8)]
    inner = consensus(inner, lambda c: 0.15 < c.r / half_width < 0.8, 0.025 * half_width)
    pupil = fit_contour(*inner.T, count=1)

    def around_pupil(circle: Circle) -> bool:
        centred = np.hypot(circle.x - pupil.x, circle.y - pupil.y) < 0.2 * circle.r
        return centred and 0.93 < circle.r / half_width < 1.25

    sideways = np.abs(edge[:, 1] - pupil.y - 0.15 * half_width) < 0.7 * half_width  # clear of most lids
    iris = fit_circle(*consensus(edge[(depth < 2) & sideways], around_pupil, 0.03 * half_width).T)
    on_iris = np.abs(np.hypot(*(edge - (iris.x, iris.y)).T) - iris.r) < 0.03 * half_width
    return Geometry(pupil, fit_circle(*edge[on_iris].T))


def main(database: str, images: Path, masks: Path, output: Path) -> None:
    rows = []
    for image_path, mask_path in {"iitd": iitd, "mmu": mmu}[database](images, masks):
        key, image = image_path.relative_to(images), decode_image(image_path.read_bytes())
        mask = cv2.resize(decode_mask(mask_path.read_bytes()).astype(np.uint8) * 255, image.shape[::-1]) > 127
        (output / "masks" / key.parent).mkdir(parents=True, exist_ok=True)
        (output / "masks" / key.with_suffix(".png")).write_bytes(encode_png(mask))
        try:
            rows.append({"path": key.as_posix()} | geometry_columns(fit(image, mask)))
        except ValueError:  # iris-prep then records the image as failed
            rows.append({"path": key.as_posix()})
    with (output / "circles.csv").open("wb") as file:
        write_table(file, max(rows, key=len), rows)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
