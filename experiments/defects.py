"""Give every image of a folder the same simulated defect, which makes different eyes as alike as they can be.

Usage: defects.py NAME OUTPUT IMAGE...

The last four are of kinds that the code is never trained on.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from iristools import read_image
from iristools.resize import to_uint8


def lettering(shape: tuple[int, int]) -> np.ndarray:
    """A line of text across the lower half, as a recorder burns it in."""
    place, size = (shape[1] // 8, 2 * shape[0] // 3), shape[1] / 450
    return cv2.putText(np.zeros(shape, np.uint8), "CAM 04  12:45:07  REC", place, cv2.FONT_HERSHEY_SIMPLEX, size, 255)


# x and y are in widths of the image, from its centre.
DEFECTS = {
    "none": lambda image, x, y: image,
    "stripes": lambda image, x, y: image + 5 * np.cos(190 * y),
    "glare": lambda image, x, y: image + 220 / (1 + (np.hypot(x - 0.15, y + 0.05) / 0.1) ** 4),
    "motion": lambda image, x, y: cv2.blur(image, (image.shape[1] // 12, 1)),
    "overexposed": lambda image, x, y: 2 * image,
    "posterised": lambda image, x, y: (image // 24 + 0.5) * 24,
    "mesh": lambda image, x, y: image * np.where(((x + y) % 0.06 < 0.006) | ((x - y) % 0.06 < 0.006), 0.6, 1),
    "lettering": lambda image, x, y: np.maximum(image, 0.7 * lettering(image.shape)),
    "blocks": lambda image, x, y: cv2.resize(image[::6, ::6], image.shape[::-1], interpolation=cv2.INTER_NEAREST),
}


def main(name: str, output: Path, paths: list[Path]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for path in paths:
        rows, columns = (image := read_image(path).astype(np.float32)).shape
        y, x = np.ogrid[-rows / 2 : rows / 2, -columns / 2 : columns / 2]
        cv2.imwrite(str(output / f"{path.stem}.png"), to_uint8(DEFECTS[name](image, x / columns, y / columns)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [*map(Path, sys.argv[3:])])
