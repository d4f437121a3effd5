"""Fitting the local quality model to windows of clean iris texture, which the paper's authors chose by eye."""

from collections.abc import Sequence

import numpy as np
from sklearn.mixture import GaussianMixture

from iristools.errors import IrisError
from iristools.geometry import Eye
from iristools.quality.local import SHAPE, WINDOW, observations
from iristools.rubbersheet import normalize
from iristools.training.examples import Example

STRIPS = 600  # at most
PIXELS = 200_000
TEXTURE = (0.4, 0.9)  # quantiles of the windows' variance: below lies blur, and above lie lashes and glints
EVENNESS = 0.3  # how far from the iris's median a clean window's pixels stay


def fit(examples: Sequence[Example], seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    windows = np.concatenate([_unmasked_windows(examples[i]) for i in rng.permutation(len(examples))[:STRIPS]])
    windows = windows[np.abs(windows[..., 0] - 1).max(axis=1, initial=0) < EVENNESS]
    if len(windows) < 20:
        raise IrisError("too little clean iris texture to fit the model; give more eyes")
    variance = windows[..., 2].mean(axis=1)
    low, high = np.quantile(variance, TEXTURE)
    pixels = windows[(low <= variance) & (variance <= high)].reshape(-1, 4)
    pixels = pixels[rng.permutation(len(pixels))[:PIXELS]].astype(float)
    scale = pixels.std(axis=0)  # the variance is tiny, and would drown in the fit's regularisation
    mixture = GaussianMixture(3, random_state=seed).fit(pixels / scale)
    factors = mixture.precisions_cholesky_
    arrays = {
        "means": mixture.means_ * scale,
        "whitening": factors.transpose(0, 2, 1) / scale,
        "peaks": np.log(mixture.weights_ * np.linalg.det(factors)) - 2 * np.log(2 * np.pi),
        "typical": mixture.score(pixels / scale),
    }
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}


def _unmasked_windows(example: Example) -> np.ndarray:
    """As (windows, pixels, observations)."""
    assert example.geometry
    strip = normalize(Eye(example.image, example.mask, example.geometry), SHAPE)
    tiles = (SHAPE[0] // WINDOW[0], WINDOW[0], SHAPE[1] // WINDOW[1], WINDOW[1])
    windows = observations(strip).T.reshape(*tiles, 4).swapaxes(1, 2)
    return windows[strip.mask.reshape(tiles).all(axis=(1, 3))].reshape(-1, WINDOW[0] * WINDOW[1], 4)
