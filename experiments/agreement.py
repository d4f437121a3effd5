"""How well iris-prep agrees with published circles and masks.

Usage: agreement.py MANIFEST ANNOTATIONS

An image that failed counts as a miss, with an IoU of 0.
"""

import sys
from pathlib import Path

import numpy as np

from iristools.files.annotations import Circles
from iristools.files.images import decode_mask
from iristools.files.sets import open_samples

TOLERANCE = 0.15  # of the iris's radius, for a circle's centre error plus its radius error


def main(manifest: Path, annotations: Path) -> None:
    circles = Circles(annotations / "circles.csv")
    failed, errors, overlaps = 0, [], []
    for sample in open_samples([manifest], "eyes").samples:
        truth = circles.find(sample.key)
        if not sample.ok:
            failed += 1
            errors.append(np.inf)
            overlaps.append(0)
            continue
        eye = sample.eye()
        path = (annotations / "masks" / sample.key).with_suffix(".png")
        mask = decode_mask(path.read_bytes()) if path.exists() else truth.mask(eye.mask.shape)
        overlaps.append((mask & eye.mask).sum() / (mask | eye.mask).sum())
        if truth.geometry:
            pairs = (eye.geometry.pupil, truth.geometry.pupil), (eye.geometry.iris, truth.geometry.iris)
            worst = max(np.hypot(a.x - b.x, a.y - b.y) + abs(a.r - b.r) for a, b in pairs)
            errors.append(worst / truth.geometry.iris.r)
    misses = sum(error > TOLERANCE for error in errors)
    print("images,failed,misses,median_error,mask_iou")
    print(f"{len(overlaps)},{failed},{misses},{np.median(errors):.4f},{np.mean(overlaps):.4f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
