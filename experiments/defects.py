"""Give every image of a folder the same simulated defect, which makes different eyes as alike as they can be.

Usage: defects.py NAME OUTPUT IMAGE...

Posterisation and the mesh are of kinds that the code is never trained on.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from iristools import read_image
from iristools.resize import to_uint8

# x and y are in widths of the image, from its centre.
DEFECTS = {
    "none": lambda image, x, y: image,
    "stripes": lambda image, x, y: image + 5 * np.cos(190 * y),
    "glare": lambda image, x, y: image + 220 / (1 + (np.hypot(x - 0.15, y + 0.05) / 0.1) ** 4),
    "motion": lambda image, x, y: cv2.blur(image, (image.shape[1] // 12, 1)),
    "overexposed": lambda image, x, y: 2 * image,
    "posterised": lambda image, x, y: (image // 24 + 0.5) * 24,
    "mesh": lambda image, x, y: image * np.where(((x + y) % 0.06 < 0.006) | ((x - y) % 0.06 < 0.006), 0.6, 1),
}


def main(name: str, output: Path, paths: list[Path]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for path in paths:
        rows, columns = (image := read_image(path).astype(np.float32)).shape
        y, x = np.ogrid[-rows / 2 : rows / 2, -columns / 2 : columns / 2]
        cv2.imwrite(str(output / f"{path.stem}.png"), to_uint8(DEFECTS[name](image, x / columns, y / columns)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [*map(Path, sys.argv[3:])])
