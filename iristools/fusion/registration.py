"""Bringing the strips of one eye into register."""

from functools import cache

import cv2
import numpy as np

from iristools.geometry import Shape

MODES = 11  # of a warp: a turn, and ten ways in which the two circles may be misplaced
MAX_ROLL = 20  # degrees
ITERATIONS = 3  # in each of two rounds, which is enough for a tenth of a pixel
STIFFNESS = 0.02  # keeps a parameter at zero where the texture says little about it


def best_roll(reference: np.ndarray, texture: np.ndarray, *, whiten: bool = False) -> int:
    """By how many columns to roll a zero-mean texture onto another. `whiten` makes it phase correlation."""
    cross = (np.fft.rfft(reference) * np.fft.rfft(texture).conj()).sum(axis=0)
    if whiten:  # softened, since most frequencies of a blurred frame hold only noise
        cross /= np.abs(cross) + np.quantile(np.abs(cross), 0.9) + 1e-9
    columns = reference.shape[1]
    rolls = np.array(sorted(range(-(reach := columns * MAX_ROLL // 360), reach + 1), key=abs))
    return int(rolls[np.fft.irfft(cross, columns)[rolls].argmax()])


def warp(values: np.ndarray, parameters: np.ndarray, *, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A strip as it would be had its eye been turned and its circles placed slightly otherwise."""
    rows, columns = values.shape[:2]
    down, along = np.tensordot(parameters.astype(np.float32), _modes((rows, columns)), 1)
    wrapped = cv2.copyMakeBorder(values, 0, 0, pad := columns // 8, pad, cv2.BORDER_WRAP)
    x, y = along + np.arange(pad, pad + columns, dtype="f4"), down + np.arange(rows, dtype="f4")[:, None]
    return cv2.remap(wrapped, x, y, how, borderMode=cv2.BORDER_REPLICATE)


def rolled(columns: int, of: int) -> np.ndarray:
    """The parameters of `warp` that roll a strip of `of` columns."""
    return np.r_[-columns * 2 * np.pi / of, np.zeros(MODES - 1)]


def refine(reference: np.ndarray, texture: np.ndarray, weight: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Better parameters for warping a weighted texture onto a reference, by Gauss-Newton steps."""
    slopes = np.stack([np.gradient(reference, axis=0), (np.roll(reference, -1, 1) - np.roll(reference, 1, 1)) / 2])
    jacobian = (_modes(reference.shape) * slopes).sum(axis=1).reshape(len(parameters), -1)
    both = np.dstack([texture, weight])
    for iteration in range(ITERATIONS):
        moved, trust = warp(both, parameters).reshape(-1, 2).T
        gain = max(float((trust * moved) @ reference.ravel() / (trust @ reference.ravel() ** 2 + 1e-9)), 0.3)
        if not iteration:
            hessian = ((jacobian * trust) @ jacobian.T).astype(float)
            prior = (STIFFNESS * np.trace(hessian) / len(hessian) + 1e-9) * np.diag(np.r_[1e-3, np.ones(MODES - 1)])
        pull = jacobian @ (trust * (reference.ravel() - moved / gain)) - prior @ parameters
        parameters = parameters + np.linalg.solve(hessian + prior, pull).clip(-0.04, 0.04)
    return parameters


@cache
def _modes(shape: Shape) -> np.ndarray:
    """Displacements (MODES, down and along, rows, columns) in pixels: a turn, and errors of both circles."""
    depth = np.linspace(0, 1, shape[0])[:, None] + np.zeros(shape)
    angle = (np.arange(shape[1]) + 0.5) * 2 * np.pi / shape[1]
    ends, waves = (1 - depth, depth), (np.cos(angle), np.sin(angle))
    along = [1 + 0 * depth, *(end * wave for end in ends for wave in waves)]
    down = [end * wave for end in ends for wave in (1, *waves)]
    modes = [(0 * depth, mode * shape[1] / (2 * np.pi)) for mode in along] + [
        (mode * shape[0], 0 * depth) for mode in down
    ]
    return np.array(modes, np.float32)
