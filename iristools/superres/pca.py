"""Eigen-patch hallucination (Alonso-Fernandez et al. 2015): a dictionary for each position in aligned eyes."""

from itertools import product
from typing import NamedTuple

import numpy as np

from iristools.errors import IrisError
from iristools.geometry import Shape
from iristools.model import Model
from iristools.resize import resize, resize_matrix, to_uint8

POSITIONS = 6  # along each side, for patches a quarter of the side that overlap by about a third
VARIANCE = 0.999  # that the eigen-patches keep
EYES_EACH = 16  # of the dictionary for each eigen-patch; more eigen-patches than that only fit its noise


class Position(NamedTuple):
    small: tuple[slice, slice]
    large: tuple[slice, slice]
    small_mean: np.ndarray
    large_mean: np.ndarray
    analysis: np.ndarray  # from a small patch to its weights on the eigen-patches
    synthesis: np.ndarray  # from those to the same mixture of the large patches


_positions: dict[tuple[str | int, Shape], list[Position]] = {}  # for the last model and size


def enlarge(image: np.ndarray, shape: Shape, model: Model, *_: object) -> np.ndarray:
    model.require("dictionary")
    dictionary = model.arrays["dictionary"]
    if dictionary.shape[1:] != shape:
        rows, columns = dictionary.shape[1:]
        raise IrisError(f"this dictionary makes images of {columns}×{rows} only; run iris-prep --align first")
    key = (model.digest or id(dictionary), image.shape)
    if key not in _positions:
        _positions.clear()
        _positions[key] = _analyse(dictionary, image.shape)
    total, count = np.zeros((2, *shape), np.float32)
    for at in _positions[key]:
        weights = at.analysis @ (image[at.small].ravel() - at.small_mean)
        total[at.large] += (at.large_mean + weights @ at.synthesis).reshape(total[at.large].shape)
        count[at.large] += 1
    return to_uint8(back_project(total / count, image))


def back_project(estimate: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Where back-projection ends, whatever its step: the estimate corrected until it shrinks to the image."""
    corrections = []
    for large, small in zip(estimate.shape, image.shape, strict=True):
        up = resize_matrix(small, large)
        corrections.append(up @ np.linalg.inv(resize_matrix(large, small) @ up))
    return estimate + corrections[0] @ (image - resize(estimate, image.shape)) @ corrections[1].T


def _analyse(dictionary: np.ndarray, shape: Shape) -> list[Position]:
    shrunk = np.stack([resize(image, shape) for image in dictionary])
    positions = []
    for small, large in zip(_patches(shape), _patches(dictionary.shape[1:]), strict=True):
        low = shrunk[:, *small].reshape(len(shrunk), -1).astype(np.float64)
        high = dictionary[:, *large].reshape(len(shrunk), -1).astype(np.float32)
        means = low.mean(axis=0), high.mean(axis=0)
        low -= means[0]
        energies, eigen_patches = (part[..., ::-1] for part in np.linalg.eigh(low.T @ low))
        kept = min(
            int(np.searchsorted(np.cumsum(energies), VARIANCE * energies.sum())) + 1,
            -(-len(low) // EYES_EACH),
        )
        mixtures = (low @ eigen_patches[:, :kept] / energies[:kept]).astype(np.float32)
        analysis = eigen_patches[:, :kept].T.astype(np.float32)
        synthesis = mixtures.T @ (high - means[1])
        positions.append(Position(small, large, means[0].astype(np.float32), means[1], analysis, synthesis))
    return positions


def _patches(shape: Shape) -> list[tuple[slice, slice]]:
    starts = np.linspace(0, 0.75, POSITIONS)
    spans = [[slice(int(s * side), int(np.ceil((s + 0.25) * side))) for s in starts] for side in shape]
    return list(product(spans[0], spans[1]))
