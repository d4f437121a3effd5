"""What real cameras do to an image besides making it small."""

from dataclasses import dataclass

import cv2
import numpy as np

from iristools.geometry import Shape
from iristools.resize import resize, to_uint8


@dataclass(frozen=True)
class Degradation:
    """Lengths are in pixels of the small image."""

    kernel: str = "bicubic"
    defocus: float = 0  # the radius of the blur disc
    motion: float = 0  # the length of the streak, in a random direction
    noise: float = 0  # the standard deviation, in grey levels
    jpeg: int = 0  # the quality; 0 for none
    codec: str = ""  # of a clip, as in `codecs.CODECS`
    quantizer: int = 0  # that codec's

    def __str__(self) -> str:
        extras = [
            f"{name}={value:{'' if name == 'codec' else 'g'}}"
            for name, value in vars(self).items()
            if name != "kernel" and value
        ]
        return " ".join([self.kernel, *extras])


def degrade(image: np.ndarray, shape: Shape, how: Degradation, rng: np.random.Generator) -> np.ndarray:
    """Blur, shrink, add noise and compress an image, in the order in which a camera does. Gives uint8."""
    factor = max(image.shape) / max(shape)
    pixels = blur(image.astype(np.float32), how.defocus * factor, how.motion * factor, rng.uniform(0, np.pi))
    pixels = resize(pixels, shape, kernel=how.kernel)
    result = to_uint8(pixels + how.noise * rng.standard_normal(shape, np.float32) if how.noise else pixels)
    if how.jpeg:
        compressed = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, how.jpeg])[1]
        return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_GRAYSCALE))
    return result


def blur(image: np.ndarray, defocus: float, motion: float, direction: float) -> np.ndarray:
    """Convolve a float32 image with a disc of radius `defocus` and a line of length `motion`."""
    if not (defocus or motion):
        return image
    reach = min(int(defocus + motion / 2) + 2, max(image.shape))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
    along, across = (
        x * np.cos(direction) + y * np.sin(direction),
        y * np.cos(direction) - x * np.sin(direction),
    )
    disc = np.clip(max(defocus, 0.5) + 0.5 - np.hypot(x, y), 0, 1)
    line = np.clip(1 - np.hypot(np.maximum(np.abs(along) - max(motion - 1, 0) / 2, 0), across), 0, 1)
    kernel = cv2.filter2D(disc, -1, line.astype(np.float32), borderType=cv2.BORDER_CONSTANT)
    return cv2.filter2D(image, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REFLECT)
