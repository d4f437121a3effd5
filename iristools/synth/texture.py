"""Random patterns: smooth noise, the grain of skin, and the unwrapped iris."""

from functools import cache

import cv2
import numpy as np

from iristools.geometry import Shape

SHEET = (96, 768)  # rows from the pupil to the limbus, columns once around


def noise(rng: np.random.Generator, cells: Shape, shape: Shape = SHEET) -> np.ndarray:
    """Smooth noise of about unit variance, with `cells` independent values. It wraps from right to left."""
    coarse = rng.standard_normal(cells, dtype=np.float32)
    wrapped = cv2.copyMakeBorder(coarse, 0, 0, 2, 2, cv2.BORDER_WRAP)
    margin = round(2 * shape[1] / cells[1])
    fine = cv2.resize(wrapped, (shape[1] + 2 * margin, shape[0]), interpolation=cv2.INTER_CUBIC)
    return fine[:, margin : margin + shape[1]]


def bump(distance: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """A bell of height 1. Its tails are cut short because denormal floats are slow."""
    return np.exp(-np.minimum(np.square(distance / width), 30))


def ramp(distance: np.ndarray, width: float) -> np.ndarray:
    """A smooth step from 0 to 1 that is `width` wide and passes one half at zero."""
    step = np.clip(distance / width + 0.5, 0, 1)
    return step * step * (3 - 2 * step)


@cache
def skin_grain() -> np.ndarray:
    """Pores and fine lines. All faces share this tile, each at an offset of its own."""
    rng = np.random.default_rng(0)
    octaves = {(256, 256): 0.6, (170, 64): 0.6, (100, 16): 0.45, (32, 32): 0.25, (8, 8): 0.35}
    return np.sum([weight * noise(rng, cells, (512, 512)) for cells, weight in octaves.items()], axis=0)


def iris_sheet(rng: np.random.Generator) -> np.ndarray:
    """The relative brightness of an iris, around zero, on the rubber sheet."""
    depth = np.linspace(0, 1, SHEET[0], dtype=np.float32)[:, None]
    around = (1, SHEET[1])
    zigzag = 0.03 * noise(rng, (1, 16), around) + 0.025 * noise(rng, (1, 64), around)
    past_collarette = depth - rng.uniform(0.22, 0.4) - zigzag
    inner = ramp(-past_collarette, 0.12)
    stroma = noise(rng, (24, 128))

    fibres = 0.7 * noise(rng, (6, 256)) + 0.5 * noise(rng, (4, 96))
    rows, columns = np.indices(SHEET, dtype=np.float32)
    sway = 2 * noise(rng, (8, 48))
    fibres = cv2.remap(fibres, columns + sway, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    sheet = rng.uniform(0.025, 0.06) * fibres * (1.1 - 0.7 * depth + inner)
    sheet += 0.03 * (1.3 - depth) * (stroma + noise(rng, (48, 256))) + 0.022 * noise(rng, (10, 32))

    sheet += rng.uniform(0.04, 0.14) * bump(past_collarette, 0.06) * (1 + 0.6 * stroma)
    sheet += rng.uniform(-0.14, 0.05) * inner

    # Crypts are pits with a raised rim, and crowd around the collarette.
    pits = 0.75 * noise(rng, (12, 64)) + 0.45 * stroma + 0.2 * fibres
    pits += bump(past_collarette - 0.05, rng.uniform(0.15, 0.35)) - rng.uniform(1.8, 2.4)
    sheet += rng.uniform(0.18, 0.36) * (0.22 * bump(pits + 0.5, 0.35) - ramp(pits - 0.2, 0.9))

    for place in rng.uniform(0.6, 0.88, rng.integers(1, 4)).tolist():  # contraction furrows are broken arcs
        furrow = bump(depth - place - 0.02 * noise(rng, (1, 12), around), 0.016)
        sheet -= 0.09 * furrow * ramp(noise(rng, (1, 8), around), 1)

    freckles = ramp(noise(rng, (12, 96)) - rng.uniform(2.2, 3.2), 0.8)
    ruff = bump(depth, 0.03 + 0.012 * ramp(noise(rng, (1, 128), around), 2))
    return sheet - 0.2 * freckles - 0.35 * ruff
