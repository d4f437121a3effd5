"""Keeping an enlargement faithful: shrunk again, it must agree with its input to within the input's noise."""

import cv2
import numpy as np

from iristools.resize import KERNELS, resize

STEPS = 3  # of back-projection
ALLOWANCE = 2.5  # times the noise, by which a patch may stray before it is pulled back
ROUNDING = 0.5  # grey levels of noise that are always assumed
SLACK = 0.15  # pixels by which an edge may seem to move, for want of the camera's true kernel and its codec
PATCH = 1.5  # pixels of the input over which disagreement is measured
QUIET = 0.25  # the share of an image that is taken to hold little but noise


def faithful(large: np.ndarray, small: np.ndarray) -> np.ndarray:
    """A float32 enlargement, less what it holds that a grey uint8 image contradicts."""
    observed = small.astype(np.float32)
    residuals = {kernel: observed - resize(large, small.shape, kernel=kernel) for kernel in KERNELS}
    kernel, residual = min(residuals.items(), key=lambda item: float(np.abs(item[1]).mean()))
    slopes = np.square([cv2.Sobel(observed, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]).sum(axis=0)
    allowed = (ALLOWANCE * max(noise_level(observed), ROUNDING)) ** 2 + SLACK**2 * _smoothed(slopes)
    for _ in range(STEPS):
        excess = residual * np.maximum(1 - np.sqrt(allowed / (_smoothed(residual**2) + 1e-9)), 0)
        if np.abs(excess).max() < ROUNDING:
            break
        large = large + resize(excess, large.shape)
        residual = observed - resize(large, small.shape, kernel=kernel)
    return large


def noise_level(image: np.ndarray) -> float:
    """The standard deviation of an image's noise in grey levels, from the finest detail of its quietest parts."""
    second = np.array([1, -2, 1], np.float32)
    power = cv2.blur(cv2.sepFilter2D(image, cv2.CV_32F, second, second) ** 2, (5, 5)) / 36
    return float(np.sqrt(np.quantile(power, QUIET) / 0.65))  # which is that quantile for noise of variance 1


def _smoothed(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), PATCH)
