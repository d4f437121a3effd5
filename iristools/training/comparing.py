"""Comparing codes so that gradients can flow, and finding which examples show one eye."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from iristools.errors import IrisError
from iristools.matching import MAX_ROTATION
from iristools.training.bank import Bank

TAIL = 2.5  # the impostors that count most lie about this many standard deviations out


def clearances(code: tuple[Tensor, Tensor], impostor: Tensor) -> tuple[Tensor, Tensor]:
    """For each two of some bits with masks: the standard deviations from the impostors' tail, and their overlap."""
    agreement, overlap = compared(code, code)
    scores = (agreement * overlap.sqrt()).amax(0)
    centred = scores - mean_among(scores, impostor)
    deviates = centred / (mean_among(centred**2, impostor) + 1e-8).sqrt()
    tail = (torch.where(impostor, TAIL * deviates, -1e4).logsumexp((0, 1)) - impostor.sum().clamp(1).log()) / TAIL
    return deviates - tail, overlap[0]


def mean_among(values: Tensor, among: Tensor) -> Tensor:
    return (values * among).sum() / (among.sum() + 1e-6)


def mirror_image(strips: Tensor) -> Tensor:
    """Another iris, with its lids still above and below."""
    return strips.flip(-1).roll(strips.shape[-1] // 2, -1)


def compared(ours: tuple[Tensor, Tensor], theirs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """For every turn and pair of bits with masks: the mean product of the common bits, and their share."""
    bits, valid = ours
    reach = int(MAX_ROTATION * bits.shape[3] / 360)
    turns = torch.arange(2 * reach + 1, device=bits.device).roll(-reach) - reach

    def products(x: Tensor, y: Tensor) -> Tensor:
        """The mean product at all turns at once, through the Fourier transform along the angle."""
        first, second = (torch.fft.rfft(z).flatten(1, 2).permute(2, 0, 1) for z in (x, y))
        return torch.fft.irfft(first @ second.mH, x.shape[3], dim=0)[turns] / x[0].numel()

    overlap = products(valid, theirs[1]).clamp(min=1e-3)
    return products(bits * valid, theirs[0] * theirs[1]) / overlap, overlap


@cache
def identities(bank: Bank) -> tuple[Tensor, ...]:
    """Each eye's examples as a padded table, how many it has, a number for each capture, each eye's set."""
    eyes: dict[tuple[int, str], list[int]] = {}
    for index, example in enumerate(bank.examples):
        eyes.setdefault((example.source, example.eye), []).append(index)
    longest = max(map(len, eyes.values()))
    if len(eyes) < 2 or longest < 2:
        raise IrisError("this training needs several images of each eye, and six subjects or more")
    columns = (
        [members + members[:1] * (longest - len(members)) for members in eyes.values()],
        [len(members) for members in eyes.values()],
        np.unique([example.capture for example in bank.examples], return_inverse=True)[1],
        [source for source, _ in eyes],
    )
    return tuple(torch.tensor(column, device=bank.device) for column in columns)
