"""How like its reference an image is. Images are grey, from 0 to 255; a boolean `region` picks the pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from iristools.errors import IrisError

VIF_SIDE = 41  # the least that Sheikh and Bovik's four scales fit into


def psnr(image: np.ndarray, reference: np.ndarray, region: np.ndarray | None = None) -> float:
    """In decibels; infinite for equal images."""
    errors = np.subtract(image, reference, dtype=np.float32) ** 2
    error = _mean(errors, region)
    return float(10 * np.log10(255**2 / error)) if error else np.inf


def ssim(image: np.ndarray, reference: np.ndarray, region: np.ndarray | None = None) -> float:
    """Wang et al. (2004), with their 11×11 Gaussian window of σ 1.5, wherever it fits."""
    if min(image.shape) < 11:
        raise IrisError("SSIM needs 11×11 pixels or more; choose other --measures")
    x, y = _centred(reference), _centred(image)
    smooth = _window(11, 1.5, crop=True)
    mean_x, mean_y = smooth(x), smooth(y)
    variances = smooth(x * x + y * y) - mean_x * mean_x - mean_y * mean_y
    covariance = smooth(x * y) - mean_x * mean_y
    mean_x, mean_y = mean_x + 128, mean_y + 128
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    index = (2 * mean_x * mean_y + c1) * (2 * covariance + c2) / ((mean_x**2 + mean_y**2 + c1) * (variances + c2))
    return _mean(index, None if region is None else region[5:-5, 5:-5])


def vif(image: np.ndarray, reference: np.ndarray, region: np.ndarray | None = None) -> float:
    """Sheikh and Bovik's pixel-domain VIF, over four scales.

    Their windows do not fit an image under 41 pixels on a side, such as a strip of 20 rows. There, each
    window is centred on every pixel, and the borders are mirrored.
    """
    x, y = _centred(reference), _centred(image)
    crop = min(image.shape) >= VIF_SIDE
    kept = present = 0.0
    for scale, size in enumerate((17, 9, 5, 3)):
        smooth = _window(size, size / 5, crop=crop)
        inside = np.s_[size // 2 : -(size // 2), size // 2 : -(size // 2)] if crop else np.s_[:, :]
        if scale:
            x, y = smooth(x)[::2, ::2].copy(), smooth(y)[::2, ::2].copy()
            region = None if region is None else region[inside][::2, ::2]
        mean_x, mean_y = smooth(x), smooth(y)
        source = np.maximum(smooth(x * x) - mean_x * mean_x, 0)
        covariance = np.maximum(smooth(x * y) - mean_x * mean_y, 0)
        signal = covariance * covariance / np.maximum(source, 1e-2)  # less than that is rounding in float32
        noise = np.maximum(smooth(y * y) - mean_y * mean_y - signal, 0)
        chosen = True if region is None else region[inside]
        kept += float(np.log(1 + signal / (noise + 2)).sum(where=chosen, dtype=float))
        present += float(np.log(1 + source / 2).sum(where=chosen, dtype=float))
    return kept / present if present else np.nan


def iou(mask: np.ndarray, reference: np.ndarray) -> float:
    """The intersection over the union of two boolean masks of one shape; 1 if both are empty."""
    union = np.count_nonzero(mask | reference)
    return np.count_nonzero(mask & reference) / union if union else 1.0


def _centred(image: np.ndarray) -> np.ndarray:
    return np.subtract(image, 128, dtype=np.float32)  # so that squares lose less in float32


def _window(size: int, sigma: float, *, crop: bool) -> Callable[[np.ndarray], np.ndarray]:
    taps, margin = cv2.getGaussianKernel(size, sigma, cv2.CV_32F), size // 2

    def smooth(image: np.ndarray) -> np.ndarray:
        result = cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_REFLECT)
        return result[margin:-margin, margin:-margin] if crop else result

    return smooth


def _mean(values: np.ndarray, region: np.ndarray | None) -> float:
    chosen = values if region is None else values[region]
    return float(chosen.mean(dtype=float)) if chosen.size else np.nan
