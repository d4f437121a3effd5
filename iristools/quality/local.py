"""The local and the global quality of Othman et al. (2013): how like clean iris texture a strip is."""

import cv2
import numpy as np

from iristools.geometry import Strip
from iristools.model import Model
from iristools.rubbersheet import resample

SHAPE = (64, 512)
WINDOW = (8, 16)


def local_quality(strip: Strip, model: Model) -> np.ndarray:
    """Equation 1 for the window around each pixel, from 0 to 1, in the strip's shape. Masked pixels have 0."""
    model.require("means", "whitening", "peaks", "typical")
    deviation = np.abs(log_likelihood(observations(strip), model.arrays) - model.arrays["typical"])
    quality = np.exp(-window_mean(deviation.reshape(SHAPE)))
    return cv2.resize(quality, strip.image.shape[::-1]) * strip.mask


def global_quality(strip: Strip, model: Model) -> float:
    """Equation 2: the mean of the local quality."""
    return float(local_quality(strip, model).mean())


def brightness(strip: Strip) -> float:
    return max(float(np.median(strip.image[strip.mask][::7])), 1) if strip.mask.any() else 1


def observations(strip: Strip) -> np.ndarray:
    """Each pixel's intensity, and the mean, variance and Michelson contrast of its 5×5 surroundings.

    The strip is first divided by its median, or a darker frame would be taken for a worse one.
    """
    image = resample(strip, SHAPE)[0] / brightness(strip)
    mean, square = cv2.blur(image, (5, 5)), np.ones((5, 5), np.uint8)
    highest, lowest = cv2.dilate(image, square), cv2.erode(image, square)
    variance = cv2.blur(image * image, (5, 5)) - mean * mean
    return np.stack([image, mean, variance, (highest - lowest) / (highest + lowest + 1e-3)]).reshape(4, -1)


def log_likelihood(features: np.ndarray, mixture: dict[str, np.ndarray]) -> np.ndarray:
    """Of (4, n) observations. Each Gaussian has a mean, a `whitening` matrix, and its `peak` log-density."""
    whitened = mixture["whitening"] @ (features - mixture["means"][..., None])
    terms = mixture["peaks"][:, None] - 0.5 * np.einsum("gfn,gfn->gn", whitened, whitened)
    top = terms.max(axis=0)
    return top + np.log(np.exp(np.maximum(terms - top, -30)).sum(axis=0))


def window_mean(values: np.ndarray) -> np.ndarray:
    wrapped = cv2.copyMakeBorder(values, 0, 0, WINDOW[1], WINDOW[1], cv2.BORDER_WRAP)
    return cv2.blur(wrapped, WINDOW[::-1])[:, WINDOW[1] : -WINDOW[1]]
