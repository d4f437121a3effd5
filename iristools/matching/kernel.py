"""The matcher's hot loop: masked Hamming counts of turned probes against 16 references at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from iristools.matching.lanes import WIDTH, larger, load, popcount, splat, store

Codes = tuple[np.ndarray, np.ndarray]  # codes (n, planes, words) and masks (n, words)
Planes = tuple[int, ...]  # only its length counts
Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # differing bits, common cells, index of the turn


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(function, nogil=True, cache=True)
    except RuntimeError:  # neither the install nor the home folder can be written
        return njit(function, nogil=True)


def best_turns(probes: Codes, gallery: Codes, references: np.ndarray, turns: np.ndarray, weights: np.ndarray) -> Counts:
    """For each probe and reference, the counts at the turn with the highest weighted agreement.

    `turns` are in cells. `weights[c]` multiplies agreeing less differing bits when c cells are common; NaN rules a
    turn out, and a pair with no turn left has no common cells.
    """
    shape = (len(probes[0]), len(references))
    counts = np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int16)
    _count(*_operands(probes, gallery, turns, len(weights) - 1, 1), references, weights, *counts)
    return counts


def coarse_scores(
    probes: Codes, gallery: Codes, references: np.ndarray, turns: np.ndarray, cells: int, stride: int
) -> np.ndarray:
    """A rough likeness from every `stride`-th word: agreeing less differing bits, over the root of the cells."""
    likeness = np.empty((len(probes[0]), len(references)), np.float32)
    _score_coarsely(*_operands(probes, gallery, turns, cells, stride), references, stride, likeness)
    return likeness


def _operands(probes: Codes, gallery: Codes, turns: np.ndarray, cells: int, stride: int) -> tuple[Any, ...]:
    codes, masks = (array.view() for array in gallery)
    codes.flags.writeable = masks.flags.writeable = False  # one compiled version, mapped or not
    # A tuple's length is known when compiling, so the loops over planes are unrolled.
    return _turn(*probes, turns, cells, stride), codes, masks, (0,) * codes.shape[1]


@_compiled
def _turn(codes: np.ndarray, masks: np.ndarray, turns: np.ndarray, cells: int, stride: int) -> np.ndarray:
    """Every probe at every turn, as (probe, turn, word, mask and planes)."""
    _, planes, words = codes.shape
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


@njit(inline="always")
def _new_block(turned: np.ndarray) -> np.ndarray:
    """Room for 16 references as (word, mask and planes, lane), starting on a cache line."""
    spare = np.zeros(turned.shape[2] * turned.shape[3] * WIDTH + 8, np.uint64)
    return spare[(64 - spare.ctypes.data % 64) // 8 :]


@njit(inline="always")
def _transpose(
    block: np.ndarray, codes: np.ndarray, masks: np.ndarray, planes: Planes, references: np.ndarray, stride: int
) -> None:
    for lane in range(len(references)):
        reference = np.uint64(references[lane])
        for word in range((masks.shape[1] + stride - 1) // stride):
            place, source = word * (1 + len(planes)) * WIDTH + lane, np.uint64(word * stride)
            block[np.uint64(place)] = masks[reference, source]
            for plane in range(len(planes)):
                block[np.uint64(place + (1 + plane) * WIDTH)] = codes[reference, plane, source]


@njit(inline="always")
def _tally(block: np.ndarray, turned: np.ndarray, probe: int, turn: int, planes: Planes) -> tuple[Any, Any]:
    """The differing bits and the common cells of one turned probe with each reference of the block."""
    depth = 1 + len(planes)
    bits = cells = splat(0)
    for word in range(turned.shape[2]):
        both = load(block, word * depth * WIDTH) & splat(turned[probe, turn, word, 0])
        cells = cells + popcount(both)
        for plane in range(1, depth):
            theirs = load(block, (word * depth + plane) * WIDTH)
            bits = bits + popcount((theirs ^ splat(turned[probe, turn, word, plane])) & both)
    return bits, cells


@_compiled
def _count(
    turned: np.ndarray,
    codes: np.ndarray,
    masks: np.ndarray,
    planes: Planes,
    references: np.ndarray,
    weights: np.ndarray,
    differing: np.ndarray,
    common: np.ndarray,
    chosen: np.ndarray,
) -> None:
    block, tallies = _new_block(turned), np.empty((turned.shape[1], 2, WIDTH), np.uint64)
    for start in range(0, len(references), WIDTH):
        _transpose(block, codes, masks, planes, references[start : start + WIDTH], 1)
        for probe in range(len(turned)):
            for turn in range(turned.shape[1]):
                bits, cells = _tally(block, turned, probe, turn, planes)
                store(tallies, 2 * turn * WIDTH, bits)
                store(tallies, (2 * turn + 1) * WIDTH, cells)
            for lane in range(min(WIDTH, len(references) - start)):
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


@_compiled
def _score_coarsely(
    turned: np.ndarray,
    codes: np.ndarray,
    masks: np.ndarray,
    planes: Planes,
    references: np.ndarray,
    stride: int,
    likeness: np.ndarray,
) -> None:
    block, winners = _new_block(turned), np.empty(WIDTH, np.int64)
    roots = (np.arange(64 * turned.shape[2] + 1) + 1.0) ** -0.5
    for start in range(0, len(references), WIDTH):
        _transpose(block, codes, masks, planes, references[start : start + WIDTH], stride)
        for probe in range(len(turned)):
            best = splat(0)  # the margin in the high half of each lane, and its cells in the low half
            for turn in range(turned.shape[1]):
                bits, cells = _tally(block, turned, probe, turn, planes)
                margin = cells - bits - bits
                for _ in range(1, len(planes)):
                    margin = margin + cells
                best = larger(best, (margin << splat(32)) + cells)
            store(winners, 0, best)
            for lane in range(min(WIDTH, len(references) - start)):
                likeness[probe, start + lane] = (winners[lane] >> 32) * roots[np.uint32(winners[lane])]
