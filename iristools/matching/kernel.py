"""Masked Hamming counts of turned probes against many references, by the compiled loops."""

import numpy as np

from iristools.matching.native import run
from iristools.matching.processor import GROUP, LANES

Codes = tuple[np.ndarray, np.ndarray]  # codes (n, planes, words) and masks (n, words)
Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # differing bits, common cells, index of the turn


def best_turns(probes: Codes, gallery: Codes, references: np.ndarray, turns: np.ndarray, weights: np.ndarray) -> Counts:
    """For each probe and reference, the counts at the turn with the highest weighted agreement.

    `turns` are in cells. `weights[c]` multiplies agreeing less differing bits when c cells are common; NaN rules a
    turn out, and a pair with no turn left has no common cells.
    """
    shape = (len(probes[0]), len(references))
    counts = np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int16)
    tallies = np.empty((len(turns), 2, LANES), np.uint64)
    operands = _operands(probes, gallery, references, turns, len(weights) - 1, 1)
    run("count", gallery[0].shape[1], *operands, weights, tallies, *counts)
    return counts


def coarse_scores(
    probes: Codes, gallery: Codes, references: np.ndarray, turns: np.ndarray, cells: int, stride: int
) -> np.ndarray:
    """A rough likeness from every `stride`-th word: agreeing less differing bits, over the root of the cells."""
    likeness = np.empty((len(probes[0]), len(references)), np.float32)
    operands = _operands(probes, gallery, references, turns, cells, stride)
    roots = (np.arange(cells + 1) + 1.0) ** -0.5
    run("score_coarsely", gallery[0].shape[1], *operands, roots, np.empty(LANES, np.int64), likeness)
    return likeness


def _operands(
    probes: Codes, gallery: Codes, references: np.ndarray, turns: np.ndarray, cells: int, stride: int
) -> tuple[np.ndarray | int, ...]:
    """What both loops start with: the turned probes, the gallery, room for some of it, and their sizes."""
    count, planes, words = probes[0].shape
    used = -(-words // stride)
    padded = -(-used // GROUP) * GROUP  # with words that are all masked
    sources = np.concatenate([probes[1][:, None], probes[0]], axis=1)
    turned, twice = np.zeros((count, len(turns), padded, 1 + planes), np.uint64), np.empty(2 * words + 2, np.uint64)
    run("turn", planes, sources, turns % cells, twice, turned, count, len(turns), padded, words, cells, stride)
    spare = np.zeros(padded * (1 + planes) * LANES + 8, np.uint64)
    block = spare[-spare.ctypes.data % 64 // 8 :]  # starts on a cache line
    arrays = turned, *map(np.ascontiguousarray, gallery), np.ascontiguousarray(references, np.int64), block
    return *arrays, count, len(turns), padded, len(references), words, stride
