"""How well iris-prep agrees with published circles and masks.

Usage: agreement.py MANIFEST ANNOTATIONS

An image that failed counts as a miss, with an IoU of 0. To tell whose fault a miss is, each outer circle is also
set against those of the same eye's other images: it strays if it is off their median by the same tolerance.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from iristools.files.foreign.annotations import Circles
from iristools.files.images import decode_mask
from iristools.files.sets import open_samples
from iristools.geometry import Geometry

TOLERANCE = 0.15  # of the iris's radius, for a circle's centre error plus its radius error


def strays(by_eye: dict[str, dict[str, Geometry]]) -> set[str]:
    found = set()
    for images in by_eye.values():
        circles = np.array([(g.iris.x - g.pupil.x, g.iris.y - g.pupil.y, g.iris.r) for g in images.values()])
        for index, key in enumerate(images if len(images) > 2 else ()):
            x, y, r = (circles[index] - np.median(np.delete(circles, index, 0), axis=0)) / circles[index, 2]
            if np.hypot(x, y) + abs(r) > TOLERANCE:
                found.add(key)
    return found


def main(manifest: Path, annotations: Path) -> None:
    circles = Circles(annotations / "circles.csv")
    failed, errors, overlaps = 0, {}, []
    ours, theirs = defaultdict(dict), defaultdict(dict)
    for sample in open_samples([manifest], "eyes").samples:
        truth = circles.find(sample.key)
        if not sample.ok:
            failed += 1
            errors[sample.key] = np.inf
            overlaps.append(0)
            continue
        eye = sample.eye()
        path = (annotations / "masks" / sample.key).with_suffix(".png")
        mask = decode_mask(path.read_bytes()) if path.exists() else truth.mask(eye.mask.shape)
        overlaps.append((mask & eye.mask).sum() / (mask | eye.mask).sum())
        if truth.geometry:
            pairs = (eye.geometry.pupil, truth.geometry.pupil), (eye.geometry.iris, truth.geometry.iris)
            worst = max(np.hypot(a.x - b.x, a.y - b.y) + abs(a.r - b.r) for a, b in pairs)
            errors[sample.key] = worst / truth.geometry.iris.r
            ours[sample.row["eye"]][sample.key], theirs[sample.row["eye"]][sample.key] = eye.geometry, truth.geometry
    misses = {key for key, error in errors.items() if error > TOLERANCE}
    figures = {
        "images": len(overlaps),
        "failed": failed,
        "misses": len(misses),
        "misses_where_ours_strays": len(misses & strays(ours)),
        "misses_where_theirs_strays": len(misses & strays(theirs)),
        "median_error": f"{np.median(list(errors.values())):.4f}",
        "mask_iou": f"{np.mean(overlaps):.4f}",
    }
    print(*figures, sep=",")
    print(*figures.values(), sep=",")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
