"""Following each eye through a video."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from iristools.geometry import Circle

EYES = 2
APART = 10  # iris radii between a person's eyes


class Tracker:
    """Numbers the eyes of a video, from left to right when first seen."""

    def __init__(self) -> None:
        self.last: list[Circle] = []  # where each eye was, or would have been

    def assign(self, irises: Sequence[Circle]) -> list[int]:
        """The number of each of a frame's irises."""

        def cost(numbers: Sequence[int]) -> float:
            total = 0.0
            for number, iris in zip(numbers, irises, strict=True):
                if number < len(self.last):
                    total += np.hypot(iris.x - self.last[number].x, iris.y - self.last[number].y) / iris.r
                else:  # a new eye, rather than a jump of over half the way to the other one
                    total += 0.6 * APART + 1e-6 * (number - len(self.last)) * (1 - 1e-5 * iris.x)
            return total

        numbers = list(min(permutations(range(EYES), len(irises)), key=cost))
        if len(irises) == 1 and numbers[0] < len(self.last):  # an unseen eye moves with the head
            before = self.last[numbers[0]]
            self.last = [eye.moved(irises[0].x - before.x, irises[0].y - before.y) for eye in self.last]
        for number, iris in sorted(zip(numbers, irises, strict=True), key=lambda pair: pair[0]):
            self.last[number : number + 1] = [iris]
        return numbers
