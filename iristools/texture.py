"""How far a strip's detail is like an iris's, which fades towards the finest scale and is not its own mirror image."""

from itertools import pairwise

import cv2
import numpy as np

BLURS = (0.7, 1.4, 3.2)  # pixels, which part three scales of detail
FAINTEST = 0.002  # relief, as a share of the brightness: a third of what the poorest training irises have
NOISE = 0.37  # times the finest detail, under which the relief of white noise stays
FEW = 0.02  # of the strip, added to every overlap, so that a tiny one says little


class Detail:
    """Of float32 pixels (32, 256), under a boolean mask of that shape."""

    def __init__(self, image: np.ndarray, mask: np.ndarray) -> None:
        self.inside = cv2.erode(mask.view(np.uint8), np.ones((3, 7), np.uint8)).view(bool)
        blurred = [image, *(cv2.GaussianBlur(image, (0, 0), sigma) for sigma in BLURS)]
        self.scales = [finer - coarser for finer, coarser in pairwise(blurred)]
        self.coarse = blurred[-1]

    def clarity(self) -> float:
        """The size of the second finest detail over that of the finest: about 1 for iris, and 0.47 for noise."""
        finest, second = (_typical(scale, self.inside) for scale in self.scales[:2])
        return (second + 1e-3) / (finest + 1e-3)

    def is_blank(self) -> bool:
        """Whether the middle of the ring varies no more along the angle than rounding and noise would make it."""
        middle = np.s_[6:-6]
        coarse, inside = self.coarse[middle], self.inside[middle]
        relief = _typical(np.roll(coarse, 6, 1) + np.roll(coarse, -6, 1) - 2 * coarse, inside)
        least = max(0.1 + FAINTEST * _typical(coarse, inside), NOISE * _typical(self.scales[0][middle], inside))
        return bool(inside.any()) and relief < least

    def symmetry(self) -> np.ndarray:
        """For the two coarser scales, from 0 to 1, how well the detail matches its reflection in the best axis.

        Stripes, smears and glare do, whatever the eye under them.
        """
        seen = self.inside.astype(np.float32)
        signs = np.sign(self.scales[1:]) * seen
        signs -= signs.sum(axis=2, keepdims=True) / (seen.sum(axis=1, keepdims=True) + 1) * seen  # rings tell nothing
        # A row's convolution with itself is its product with each of its reflections.
        *products, overlap = np.fft.irfft((np.fft.rfft([*signs, seen]) ** 2).sum(axis=1)) / seen.size
        return (products / np.sqrt(overlap.clip(0) + FEW)).max(axis=1)


def _typical(values: np.ndarray, inside: np.ndarray) -> float:
    """The median size, from every other column."""
    sizes = np.sort(np.abs(values[:, ::2][inside[:, ::2]]))
    return float(sizes[len(sizes) // 2]) if len(sizes) else 0
