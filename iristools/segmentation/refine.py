"""What the networks' small views cannot show: the pupil's exact edge, single lashes, and glints."""

import cv2
import numpy as np

from iristools.geometry import Circle, Geometry, fit_contour

ANGLES = (np.arange(96) + 0.5) * (2 * np.pi / 96)
OFFSETS = np.linspace(-1, 1, 21)  # along each ray, in units of the reach
REACH = 0.06  # how far from the network's pupil the edge is sought, in iris radii
HARMONICS = 3
GLINT, LASH = 5.0, 4.0  # robust standard deviations above and below the iris's median
DARKEST = 0.6  # of the median; no lash is brighter


def refine_pupil(image: np.ndarray, geometry: Geometry, visible: np.ndarray) -> Circle:
    """The contour through the steepest rises of grey near the pupil's edge, where the iris is visible."""
    pupil, reach = geometry.pupil, max(REACH * geometry.iris.r, 2)
    outwards = np.exp(1j * ANGLES)
    x, y = pupil.points(ANGLES)
    guess = x + 1j * y
    rays = (guess[:, None] + reach * outwards[:, None] * OFFSETS).astype(np.complex64)
    places = rays.view(np.float32).reshape(*rays.shape, 2)
    grey = cv2.remap(image, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).astype(np.float32)
    slope = np.maximum(cv2.Sobel(cv2.GaussianBlur(grey, (7, 3), 1.5), cv2.CV_32F, 1, 0), 0)
    slope *= np.exp(-(OFFSETS**2))
    strongest = slope.max(axis=1)
    near_peak = np.maximum(slope - 0.6 * strongest[:, None], 0) + 1e-6
    edge = guess + reach * outwards * (near_peak @ OFFSETS) / near_peak.sum(axis=1)
    seen = cv2.remap(visible.view(np.uint8), places[:, -1:].copy(), None, cv2.INTER_NEAREST)[:, 0] > 0
    if seen.mean() < 0.3:
        return pupil
    # Under lids and glints the network's guess stands in, weakly.
    trusted = seen & (strongest > 0.3 * np.median(strongest[seen]))
    edge, prior = np.where(trusted, edge, guess), np.where(trusted, 1, 0.1)
    for tolerance in (0.5, 0.25, 0.2):
        x, y = pupil.points(np.angle(edge - complex(pupil.x, pupil.y)))
        weights = prior / (1 + (np.abs(edge - x - 1j * y) / (tolerance * reach)) ** 2) ** 2
        pupil = fit_contour(edge.real, edge.imag, weights, count=HARMONICS)
    return pupil


def without_outliers(image: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The mask less what is far too bright or too dark for this iris."""
    left, top, columns, rows = cv2.boundingRect(visible.view(np.uint8))
    box, kept = np.s_[top : top + rows, left : left + columns], np.zeros_like(visible)
    if rows:
        kept[box] = _inliers(image[box], visible[box])
    return kept


def _inliers(image: np.ndarray, visible: np.ndarray) -> np.ndarray:
    counts = np.cumsum(cv2.calcHist([image], [0], visible.view(np.uint8), [256], [0, 256]))
    low, median, high = np.searchsorted(counts, counts[-1] * np.array([0.16, 0.5, 0.84])).tolist()
    spread = max((high - low) / 2, 0.06 * median, 2)
    dark = image < int(max(min(median - LASH * spread, DARKEST * median), 0))
    bright = image > int(min(median + GLINT * spread, max(high, 250)))
    halo = cv2.dilate((bright & visible).view(np.uint8), np.ones((3, 3), np.uint8))
    return visible & ~dark & (halo == 0)
