"""The wavelet-domain VIF of Sheikh and Bovik (2006)."""

from collections.abc import Iterator

import cv2
import numpy as np

from iristools.resize import resize_mask

LEVELS = 4
BLOCK = 3  # coefficients on a side, modelled together as a Gaussian scale mixture
NOISE = 0.4  # the variance of the visual system's noise


def vif_wavelet(image: np.ndarray, reference: np.ndarray, region: np.ndarray | None = None) -> float:
    """Over the horizontal and vertical subbands of a steerable pyramid with six orientations.

    The pyramid is built in the Fourier domain, where the authors' program uses spatial filters.
    """
    kept = present = 0.0
    for (level, source), (_, distorted) in zip(_subbands(reference), _subbands(image), strict=True):
        rows, columns = (side // BLOCK for side in source.shape)
        if min(rows, columns) < 2:
            break
        neighbours = np.lib.stride_tricks.sliding_window_view(source, (BLOCK, BLOCK))
        covariance = np.cov(neighbours.reshape(-1, BLOCK**2), rowvar=False, bias=True)
        blocks = neighbours[::BLOCK, ::BLOCK].reshape(rows, columns, -1)
        scale = (blocks @ np.linalg.pinv(covariance, hermitian=True) * blocks).mean(axis=2)
        energies = scale[..., None] * np.linalg.eigvalsh(covariance).clip(0)
        gain, noise = _channel(source, distorted, 2 ** (LEVELS - level) + 1, (rows, columns))
        chosen = True if region is None else resize_mask(region, (rows, columns))[..., None]
        kept += float(np.log1p((gain**2 / (noise + NOISE))[..., None] * energies).sum(where=chosen))
        present += float(np.log1p(energies / NOISE).sum(where=chosen))
    return kept / present if present else np.nan


def _channel(source: np.ndarray, distorted: np.ndarray, size: int, blocks: tuple[int, int]) -> list[np.ndarray]:
    """For each block, the gain and the noise variance that turn the source into the distorted subband."""

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (size, size))[1::BLOCK, 1::BLOCK][: blocks[0], : blocks[1]]

    x, y = mean(source), mean(distorted)
    covariance = np.maximum(mean(source * distorted) - x * y, 0)
    gain = covariance / np.maximum(mean(source**2) - x * x, 1e-10)
    return [gain, np.maximum(mean(distorted**2) - y * y - gain * covariance, 0)]


def _subbands(image: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """From fine to coarse. The image is mirrored first, so that its borders make no edges."""
    rows, columns = image.shape
    spectrum = np.fft.rfft2(np.pad(image.astype(float), ((0, rows), (0, columns)), "symmetric"))
    down, across = np.fft.fftfreq(2 * rows)[:, None], np.fft.rfftfreq(2 * columns)
    radius = np.maximum(np.hypot(down, across), 1e-9)
    for level in range(LEVELS):
        octave = np.cos(np.pi / 2 * np.clip(np.log2(radius) + 2 + level, -1, 1))
        for direction in (across, down):
            band = np.fft.irfft2(spectrum * (0.8228j * octave * (direction / radius) ** 5))  # a tight frame
            yield level, 2**level * band[: rows : 2**level, : columns : 2**level]
