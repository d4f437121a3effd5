"""Registered frames, summed up on a grid twice as fine as theirs, with all that restoring them needs to know."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from iristools.resize import resize

TOLERANCE = 5.0  # times the usual squared misfit, at which a frame's patch counts half
SLACK = 0.15  # pixels by which aliasing seems to move an edge from frame to frame
PATCH = 1.2  # pixels over which frames are checked against each other
LIGHT = 8.0  # pixels; frames may differ in whatever varies more slowly
DARK = 8  # grey levels that are added before light is compared
REGION = 4.0  # pixels over which noise is measured
SHARPNESS = 4  # the power of a frame's share of the detail by which it counts; 2 would be best if nothing else varied
SCALE = 4  # by which the network enlarges
PLANES = 11  # that it sees


class Stack(NamedTuple):
    """`fine` is on the doubled grid, and the others on the reference frame's."""

    fine: np.ndarray  # the weighted mean, in grey levels
    weight: np.ndarray  # how many frames' worth lies behind each pixel
    variance: np.ndarray  # from frame to frame
    repetition: np.ndarray  # the covariance of one frame's error with the next one's, which only a codec causes
    phases: np.ndarray  # (4, rows, columns): where the frames' pixels lay against the grid. Near 0 if everywhere


def stacked(frames: Sequence[np.ndarray], places: np.ndarray, wanted: np.ndarray | float = 1.0) -> Stack:
    """Frames in the order of time, and where the doubled grid's points lie in each (frames, x and y, rows, columns).

    `wanted` (frames, rows, columns) says how much is expected of each pixel, before the frames are compared.
    """
    fine = np.stack([read(frame.astype("f4"), xy, cv2.INTER_CUBIC) for frame, xy in zip(frames, places, strict=True)])
    centres = halved(places)
    limits = np.array([frame.shape[::-1] for frame in frames], "f4")[..., None, None]
    weights = wanted * (((centres > -0.6) & (centres < limits - 0.4)).all(axis=1) + np.float32(1e-4))
    coarse = halved(fine)
    weights, gains = _agreement(coarse, weights)
    errors = coarse * gains - _mean(coarse * gains, weights)
    angles, total = 2 * np.pi * centres, weights.sum(axis=0)
    return Stack(
        fine=np.einsum("f...,f...->...", fine, [doubled(layer) for layer in weights * gains]) / doubled(total),
        weight=total,
        variance=_mean(errors**2, weights),
        repetition=(errors[1:] * errors[:-1] * np.minimum(weights[1:], weights[:-1])).sum(axis=0) / total,
        phases=_mean(np.concatenate([np.cos(angles), np.sin(angles)], axis=1), weights[:, None]),
    )


def planes_of(stack: Stack) -> np.ndarray:
    """The network's input (PLANES, rows, columns): the mean, its finer detail, and how far to believe them."""
    (a, b), (c, d) = ((stack.fine[row::2, column::2] / 255 for column in (0, 1)) for row in (0, 1))
    variance, repetition = (cv2.GaussianBlur(x, (0, 0), REGION) for x in (stack.variance, stack.repetition))
    detail = [4 * (b + d - a - c), 4 * (c + d - a - b), 16 * (a + d - b - c)]
    belief = [np.log1p(variance) / 3, repetition / (variance + 0.05), np.maximum(stack.weight, 0.5) ** -0.5]
    return np.stack([(a + b + c + d) / 4, *detail, *belief, *stack.phases], dtype="f4")


def enlarged_mean(stack: Stack) -> np.ndarray:
    """To which the network adds its detail, in grey levels."""
    return resize(stack.fine, (SCALE * stack.weight.shape[0], SCALE * stack.weight.shape[1]))


def read(layer: np.ndarray, places: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(layer, places[0], places[1], how, None, cv2.BORDER_REPLICATE)


def halved(layers: np.ndarray) -> np.ndarray:
    *others, rows, columns = layers.shape
    small = cv2.resize(layers.reshape(-1, columns), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return small.reshape(*others, rows // 2, columns // 2)


def doubled(layer: np.ndarray) -> np.ndarray:
    return cv2.resize(layer, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)


def _agreement(images: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each pixel, which falls for blinks, blur and noise; and the gain that evens out its light."""
    weights, lit = wanted, images
    for _ in range(2):
        own = _smoothed((images + DARK) * weights, LIGHT) + 1e-12
        light = own / (_smoothed((_mean(lit, weights) + DARK) * weights, LIGHT) + 1e-12)
        usual = np.sort(light[:, ::4, ::4], axis=0)[(len(light) - 1) // 2 : len(light) // 2 + 1].mean(axis=0)
        gains = cv2.resize(usual, light.shape[:0:-1]) / light
        mean = _mean(lit := images * gains, weights)
        misfit = _smoothed((lit - mean) ** 2, PATCH)
        sample = np.sort(misfit[:, ::3, ::3].reshape(len(misfit), -1))
        noise = sample[:, sample.shape[1] // 2, None, None] + 0.1
        leeway = SLACK**2 * cv2.GaussianBlur(np.square(np.gradient(mean)).sum(axis=0), (0, 0), PATCH)
        weights = wanted / (1 + (misfit / (TOLERANCE * (np.median(noise) + leeway))) ** 2)
    detail = mean - cv2.GaussianBlur(mean, (0, 0), PATCH)
    shown = ((lit - _smoothed(lit, PATCH)) * detail * wanted).sum(axis=(1, 2), keepdims=True)
    shown /= (detail**2 * wanted).sum(axis=(1, 2), keepdims=True) + 1e-6
    worth = np.maximum(shown, 0.03) ** SHARPNESS / (noise + np.median(noise))
    return weights * np.minimum(worth / np.quantile(worth, 0.75), 1), gains


def _smoothed(layers: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of each layer. For small ones, two matrix products are several times as fast."""
    rows, columns = layers.shape[1:]
    if max(rows, columns) > 256:
        return np.array([cv2.GaussianBlur(layer, (0, 0), sigma) for layer in layers])
    return _blurring(rows, sigma) @ (layers.reshape(-1, columns) @ _blurring(columns, sigma).T).reshape(layers.shape)


@lru_cache(maxsize=16)
def _blurring(side: int, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(np.eye(side, dtype="f4"), (1, 0), 0, None, sigma)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("f...,f...->...", values, weights) / (weights.sum(axis=0) + 1e-20)
