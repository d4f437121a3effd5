"""The matcher's hot loop: masked Hamming counts of turned probes against 16 references at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from iristools.matching.lanes import WIDTH, load, popcount, splat, store

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # differing bits, common cells, index of the turn


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(function, nogil=True, cache=True)
    except RuntimeError:  # neither the install nor the home folder can be written
        return njit(function, nogil=True)


def best_turns(
    probes: tuple[np.ndarray, np.ndarray],
    gallery: tuple[np.ndarray, np.ndarray],
    references: np.ndarray,
    turns: np.ndarray,
    weights: np.ndarray,
    planes: int,
    stride: int = 1,
) -> Counts:
    """For each probe and reference, the counts at the turn with the highest weighted agreement.

    `probes` and `gallery` are codes (n, planes, words) and masks (n, words). `turns` are in cells.
    `weights[c]` multiplies agreeing less differing bits when c cells are common; NaN rules a turn out, and
    a pair with no turn left has no common cells. Only the first `planes` and every `stride`-th word count.
    """
    turned = _turn(*probes, turns, len(weights) - 1, planes, stride)
    shape = (len(turned), len(references))
    counts = np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int16)
    codes, masks = (array.view() for array in gallery)
    codes.flags.writeable = masks.flags.writeable = False  # one compiled version, mapped or not
    # A tuple's length is known when compiling, so the loop over planes is unrolled.
    _count(turned, codes, masks, references, weights, (0,) * planes, stride, *counts)
    return counts


@_compiled
def _turn(codes: np.ndarray, masks: np.ndarray, turns: np.ndarray, cells: int, planes: int, stride: int) -> np.ndarray:
    """Every probe at every turn, as (probe, turn, word, mask and planes)."""
    words = masks.shape[1]
    turned = np.empty((len(masks), len(turns), (words + stride - 1) // stride, 1 + planes), np.uint64)
    twice = np.empty(2 * words + 2, np.uint64)  # the string of bits and a copy: any turn is a window on it
    whole, rest = cells // 64, np.uint64(cells % 64)
    one, top = np.uint64(1), np.uint64(63)
    for probe in range(len(masks)):
        for plane in range(1 + planes):
            source = masks[probe] if plane == 0 else codes[probe, plane - 1]
            twice[:] = 0
            for word in range(words):
                twice[word] |= source[word]
                twice[whole + word] |= source[word] << rest
                twice[whole + word + 1] |= source[word] >> one >> (top - rest)
            for turn in range(len(turns)):
                start = turns[turn] % cells
                first, bit = start // 64, np.uint64(start % 64)
                for word in range(turned.shape[2]):
                    low, high = twice[first + word * stride], twice[first + word * stride + 1]
                    turned[probe, turn, word, plane] = (low >> bit) | (high << one << (top - bit))
    return turned


@_compiled
def _count(
    turned: np.ndarray,
    codes: np.ndarray,
    masks: np.ndarray,
    references: np.ndarray,
    weights: np.ndarray,
    planes: tuple[int, ...],
    stride: int,
    differing: np.ndarray,
    common: np.ndarray,
    chosen: np.ndarray,
) -> None:
    words, depth = turned.shape[2], 1 + len(planes)
    spare = np.zeros(words * depth * WIDTH + 8, np.uint64)
    block = spare[(64 - spare.ctypes.data % 64) // 8 :]  # on a cache line, as (word, mask and planes, lane)
    tallies = np.empty((turned.shape[1], 2, WIDTH), np.uint64)
    for start in range(0, len(references), WIDTH):
        lanes = min(WIDTH, len(references) - start)
        for lane in range(lanes):
            reference = np.uint64(references[start + lane])
            for word in range(words):
                place, source = word * depth * WIDTH + lane, np.uint64(word * stride)
                block[np.uint64(place)] = masks[reference, source]
                for plane in range(len(planes)):
                    block[np.uint64(place + (1 + plane) * WIDTH)] = codes[reference, plane, source]
        for probe in range(len(turned)):
            for turn in range(turned.shape[1]):
                bits = cells = splat(0)
                for word in range(words):
                    both = load(block, word * depth * WIDTH) & splat(turned[probe, turn, word, 0])
                    cells = cells + popcount(both)
                    for plane in range(1, depth):
                        theirs = load(block, (word * depth + plane) * WIDTH)
                        bits = bits + popcount((theirs ^ splat(turned[probe, turn, word, plane])) & both)
                store(tallies, 2 * turn * WIDTH, bits)
                store(tallies, (2 * turn + 1) * WIDTH, cells)
            for lane in range(lanes):
                best, best_turn = -np.inf, -1
                for turn in range(turned.shape[1]):
                    count = tallies[turn, 1, lane]
                    margin = np.int64(count) * len(planes) - 2 * np.int64(tallies[turn, 0, lane])
                    score = margin * weights[count]
                    best_turn = turn if score > best else best_turn
                    best = score if score > best else best
                if best_turn >= 0:
                    differing[probe, start + lane] = tallies[best_turn, 0, lane]
                    common[probe, start + lane] = tallies[best_turn, 1, lane]
                    chosen[probe, start + lane] = best_turn
