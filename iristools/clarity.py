"""Telling an iris's texture from noise, by how it falls off towards the finest detail."""

import cv2
import numpy as np


def clarity(image: np.ndarray, mask: np.ndarray) -> float:
    """The size of a strip's second finest detail over that of its finest: about 1 for iris, and 0.47 for noise.

    Args:
        image: Float32 pixels (32, 256).
        mask: Booleans of that shape.
    """
    inside = cv2.erode(mask.view(np.uint8), np.ones((3, 7), np.uint8)).view(bool)
    if not inside.any():
        return 1
    soft, softer = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (0.7, 1.4))
    finest, second = (np.sort(np.abs(detail[inside]))[inside.sum() // 2] for detail in (image - soft, soft - softer))
    return float((second + 1e-3) / (finest + 1e-3))
