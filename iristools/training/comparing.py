"""Comparing codes so that gradients can flow, and detection which examples show one eye."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from iristools.errors import IrisError
from iristools.identity import identity
from iristools.registry import MAX_ROTATION
from iristools.training.examples import TrainingSet

FEW_BITS = 0.004  # a share that is added to the common bits, so that an empty code scores 0
TAIL = 2.5  # the impostors that count most lie about this many standard deviations out


def clearances(code: Tensor, impostor: Tensor) -> Tensor:
    """For each two of some soft codes, how many standard deviations they lie beyond the impostors' tail.

    `code` is (n, planes, rows, columns), from −1 to 1, with 0 for a masked bit. `impostor` is (n, n).
    """
    scores = agreements(code).amax(0)
    centred = scores - mean_among(scores, impostor)
    deviates = centred / (mean_among(centred**2, impostor) + 1e-8).sqrt()
    tail = (torch.where(impostor, TAIL * deviates, -1e4).logsumexp((0, 1)) - impostor.sum().clamp(1).log()) / TAIL
    return deviates - tail


def agreements(code: Tensor) -> Tensor:
    """(turns, n, n): agreeing less differing bits over the root of their number, as the matcher's (1 − 2d)√(n/N)."""
    reach = int(MAX_ROTATION * code.shape[3] / 360)
    turns = torch.arange(-reach, reach + 1, device=code.device)

    def products(x: Tensor) -> Tensor:
        """The mean product at all turns at once, through the Fourier transform along the angle."""
        spectra = torch.fft.rfft(x).flatten(1, 2).permute(2, 0, 1)
        return torch.fft.irfft(spectra @ spectra.mH, x.shape[3], dim=0)[turns] / x[0].numel()

    return products(code) / (products(code**2).clamp(min=0) + FEW_BITS).sqrt()


def mean_among(values: Tensor, among: Tensor) -> Tensor:
    return (values * among).sum() / (among.sum() + 1e-6)


def mirror_image(strips: Tensor) -> Tensor:
    """Another iris, with its lids still above and below."""
    return strips.flip(-1).roll(strips.shape[-1] // 2, -1)


class Identities(NamedTuple):
    members: Tensor  # (eyes, most examples of any): each eye's examples, padded with its first
    counts: Tensor  # how many each eye has
    cameras: Tensor  # a number for each eye's
    captures: Tensor  # a number for each example's

    def draw(self, eyes: Tensor, liking: Tensor | None = None) -> Tensor:
        """A random example of each of these eyes, from those with the highest `liking` if that is given."""
        members = self.members[eyes]
        lots = torch.rand(members.shape, device=eyes.device) + (0 if liking is None else 2 * liking[members])
        padding = torch.arange(members.shape[1], device=eyes.device) >= self.counts[eyes, None]
        return members.gather(1, lots.masked_fill(padding, -torch.inf).argmax(1, True))[:, 0]


@cache
def identities(examples: TrainingSet) -> Identities:
    eyes: dict[tuple[int, str], list[int]] = {}
    for index, example in enumerate(examples.items):
        eyes.setdefault((example.camera, identity(example.eye)), []).append(index)
    longest = max(map(len, eyes.values()))
    if len(eyes) < 2 or longest < 2:
        raise IrisError("this training needs several images of each eye, and six subjects or more")
    columns = (
        [members + members[:1] * (longest - len(members)) for members in eyes.values()],
        [len(members) for members in eyes.values()],
        [camera for camera, _ in eyes],
        np.unique([example.capture for example in examples.items], return_inverse=True)[1],
    )
    return Identities(*(torch.tensor(column, device=examples.device) for column in columns))
