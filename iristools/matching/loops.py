"""The matcher's hot loops, which `kernel` calls. Each is made for a number of planes, so that those are unrolled.

They take pointers and sizes, and neither allocate nor raise, so that their machine code needs nothing of numba's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from iristools.matching.lanes import COUNTS_BITS, WIDTH, larger, load, popcount, splat, store
from iristools.matching.processor import GROUP, LANES

Pointer = Any
SELF_CONTAINED: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}
inlined = njit(**SELF_CONTAINED)


def turn(planes: int) -> Callable[..., None]:
    """Every probe at every turn, as (probe, turn, word, mask and planes)."""

    def loop(
        sources: Pointer, starts: Pointer, twice: Pointer, turned: Pointer,
        probes: int, turns: int, padded: int, words: int, cells: int, stride: int,
    ) -> None:  # fmt: skip
        whole, rest, one, top = cells // 64, np.uint64(cells % 64), np.uint64(1), np.uint64(63)
        for probe in range(probes):
            for plane in range(1 + planes):
                for word in range(2 * words + 2):
                    twice[word] = 0
                for word in range(words):  # the string of bits and a copy: any turn is a window on it
                    bits = sources[(probe * (1 + planes) + plane) * words + word]
                    twice[word] |= bits
                    twice[whole + word] |= bits << rest
                    twice[whole + word + 1] |= bits >> one >> (top - rest)
                for index in range(turns):
                    first, bit = starts[index] // 64, np.uint64(starts[index] % 64)
                    for word in range((words + stride - 1) // stride):
                        low, high = twice[first + word * stride], twice[first + word * stride + 1]
                        place = ((probe * turns + index) * padded + word) * (1 + planes) + plane
                        turned[place] = (low >> bit) | (high << one << (top - bit))

    return loop


def count(planes: int) -> Callable[..., None]:
    def loop(
        turned: Pointer, codes: Pointer, masks: Pointer, references: Pointer, block: Pointer,
        probes: int, turns: int, padded: int, size: int, words: int, stride: int,
        weights: Pointer, tallies: Pointer, differing: Pointer, common: Pointer, chosen: Pointer,
    ) -> None:  # fmt: skip
        for start in range(0, size, LANES):
            lanes = min(LANES, size - start)
            _transpose(block, codes, masks, references, start, lanes, planes, words, 1)
            for probe in range(probes):
                for index in range(turns):
                    for lane in range(0, lanes, WIDTH):
                        bits, cells = _tally(block, lane, turned, (probe * turns + index) * padded, words, planes)
                        store(tallies, 2 * index * LANES + lane, bits)
                        store(tallies, (2 * index + 1) * LANES + lane, cells)
                for lane in range(lanes):
                    best, best_turn = -np.inf, -1
                    for index in range(turns):
                        seen = np.int64(tallies[(2 * index + 1) * LANES + lane])
                        score = (seen * planes - 2 * np.int64(tallies[2 * index * LANES + lane])) * weights[seen]
                        best_turn = index if score > best else best_turn
                        best = score if score > best else best
                    if best_turn >= 0:
                        pair = probe * size + start + lane
                        differing[pair] = tallies[2 * best_turn * LANES + lane]
                        common[pair] = tallies[(2 * best_turn + 1) * LANES + lane]
                        chosen[pair] = best_turn

    return loop


def score_coarsely(planes: int) -> Callable[..., None]:
    def loop(
        turned: Pointer, codes: Pointer, masks: Pointer, references: Pointer, block: Pointer,
        probes: int, turns: int, padded: int, size: int, words: int, stride: int,
        roots: Pointer, winners: Pointer, likeness: Pointer,
    ) -> None:  # fmt: skip
        used = (words + stride - 1) // stride
        for start in range(0, size, LANES):
            lanes = min(LANES, size - start)
            _transpose(block, codes, masks, references, start, lanes, planes, words, stride)
            for probe in range(probes):
                for lane in range(0, lanes, WIDTH):
                    best = splat(0)  # the margin in the high half of each lane, and its cells in the low half
                    for index in range(turns):
                        bits, cells = _tally(block, lane, turned, (probe * turns + index) * padded, used, planes)
                        margin = cells - bits - bits
                        for _ in range(1, planes):
                            margin = margin + cells
                        best = larger(best, (margin << splat(32)) + cells)
                    store(winners, lane, best)
                for lane in range(lanes):
                    likeness[probe * size + start + lane] = (winners[lane] >> 32) * roots[np.uint32(winners[lane])]

    return loop


@inlined
def _transpose(
    block: Pointer, codes: Pointer, masks: Pointer, references: Pointer,
    start: int, lanes: int, planes: int, words: int, stride: int,
) -> None:  # fmt: skip
    """Lay some references out as (word, mask and planes, lane)."""
    for lane in range(lanes):
        reference = references[start + lane]
        for word in range((words + stride - 1) // stride):
            place = word * (1 + planes) * LANES + lane
            block[place] = masks[reference * words + word * stride]
            for plane in range(planes):
                block[place + (1 + plane) * LANES] = codes[(reference * planes + plane) * words + word * stride]


@inlined
def _marked(block: Pointer, lane: int, turned: Pointer, first: int, word: int, planes: int, plane: int) -> Any:
    """The bits to count in one word of a turned probe: the common cells for plane 0, or else those that differ."""
    ours, theirs = (first + word) * (1 + planes), word * (1 + planes) * LANES + lane
    both = load(block, theirs) & splat(turned[ours])
    return both if plane == 0 else both & (load(block, theirs + plane * LANES) ^ splat(turned[ours + plane]))


@inlined
def _tally_directly(block: Pointer, lane: int, turned: Pointer, first: int, words: int, planes: int) -> tuple[Any, Any]:
    """The differing bits and the common cells of one turned probe with the references from `lane` on."""
    bits = cells = splat(0)
    for word in range(words):
        cells = cells + popcount(_marked(block, lane, turned, first, word, planes, 0))
        for plane in range(1, 1 + planes):
            bits = bits + popcount(_marked(block, lane, turned, first, word, planes, plane))
    return bits, cells


@inlined
def _tally_by_adders(
    block: Pointer, lane: int, turned: Pointer, first: int, words: int, planes: int
) -> tuple[Any, Any]:
    """The same by Harley and Seal's carry-save adders, which leave one word in eight to be counted."""
    bits = splat(0)
    for plane in range(1, 1 + planes):
        bits = bits + _sum_of_plane(block, lane, turned, first, words, planes, plane)
    return bits, _sum_of_plane(block, lane, turned, first, words, planes, 0)


@inlined
def _sum_of_plane(block: Pointer, lane: int, turned: Pointer, first: int, words: int, planes: int, plane: int) -> Any:
    def with_two(ones: Any, word: int) -> tuple[Any, Any]:
        one = _marked(block, lane, turned, first, word, planes, plane)
        return _added(ones, one, _marked(block, lane, turned, first, word + 1, planes, plane))

    def with_four(ones: Any, twos: Any, word: int) -> tuple[Any, Any, Any]:
        ones, one = with_two(ones, word)
        ones, other = with_two(ones, word + 2)
        twos, carry = _added(twos, one, other)
        return ones, twos, carry

    ones = twos = fours = eights = splat(0)
    for word in range(0, words, GROUP):
        ones, twos, one = with_four(ones, twos, word)
        ones, twos, other = with_four(ones, twos, word + 4)
        fours, carry = _added(fours, one, other)
        eights = eights + popcount(carry)
    return (eights << splat(3)) + (popcount(fours) << splat(2)) + (popcount(twos) << splat(1)) + popcount(ones)


@inlined
def _added(kept: Any, one: Any, other: Any) -> tuple[Any, Any]:
    """Bit by bit, the sum of three words and its carry."""
    odd = one ^ other
    return odd ^ kept, (one & other) | (odd & kept)


_tally = _tally_directly if COUNTS_BITS else _tally_by_adders
