"""Training the learned code: each band to keep genuine pairs clear of the impostors' tail, and the judge."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn

from iristools.alignment import RADIUS, SIDE, align
from iristools.encoding.code import SIGMA
from iristools.encoding.learned import FRAGILE, VISIBLE, redundancy, trust
from iristools.errors import IrisError
from iristools.files.models import load_model
from iristools.geometry import Eye
from iristools.matching.codes import MIN_OVERLAP
from iristools.training import course
from iristools.training.bank import Bank, Example
from iristools.training.camera import between, chance, uniform
from iristools.training.comparing import clearances, compared, identities, mean_among, mirror_image
from iristools.training.strips import Darkroom, relit, unwrapped

# For each band: the side of the aligned image that is typical of it, the iris radii that it is trained on,
# and how many standard deviations of the impostors it tries to put between them and a genuine pair.
REGIMES = {
    "r7": (15, (5.5, 11), 3.0),
    "r13": (29, (9, 21), 5.0),
    "r26": (57, (18, 40), 7.0),
    "r106": (SIDE, (36, RADIUS), 8.5),
}
VIEWS = 4  # of each eye in a batch: one original, two typical of the band, one poor
# The share of the training views whose codes are trusted in full. A small one evens out cameras, at a cost to
# genuine pairs that only the fine bands can spare.
USUAL = {"r7": 0.8, "r13": 0.8, "r26": 0.2, "r106": 0.2}
STRANGERS = 1.08  # how much better impostors agree on a camera that was left out of training


def _coder(rows: int, columns: int, planes: int, width: int, *dilations: int, **more: Any) -> dict[str, Any]:
    arguments = {"rows": rows, "columns": columns, "planes": planes, "width": width, "dilations": dilations}
    return {"architecture": "Coder", "arguments": arguments | more}


class Batch(NamedTuple):
    strips: Tensor
    identity: Tensor
    mirrored: Tensor
    capture: Tensor
    source: Tensor
    uses_band: Tensor  # false for originals in a coarse band: two of those would meet in the finest

    def comparable(self, other: "Batch") -> Tensor:
        """Eyes from different cameras would be too easy to tell apart."""
        return (self.source[:, None] == other.source) & (self.uses_band[:, None] | other.uses_band)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """Which pairs within the batch are genuine, and which are impostors."""
        same, wanted = self.identity[:, None] == self.identity, self.comparable(self)
        genuine = same & (self.mirrored[:, None] == self.mirrored) & (self.capture[:, None] != self.capture)
        return wanted & genuine, wanted & ~same


class Course(course.Course):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        "r7": _coder(4, 64, 12, 64, 1, 2, 2, 1),
        "r13": _coder(4, 128, 8, 48, 1, 2, 3, 2, 1),
        "r26": _coder(8, 128, 4, 48, 1, 2, 2),
        "r106": _coder(8, 128, 6, 48, 1, 2, 2, 1),
        "judge": _coder(8, 128, 1, 16, 1, 1, balanced=False),
    }
    batch = 96  # eyes
    learning_rate = 5e-3
    weight_decay = 0.1

    def __init__(self, part: str, network: torch.nn.Module, device: str) -> None:
        super().__init__(part, network, device)
        self.darkroom = Darkroom(load_model(None, "net"), device)

    @staticmethod
    def prepare(example: Example) -> Example:
        if not (example.geometry and example.eye):
            raise IrisError("it has no eye label; give iris-prep --labels or --pattern")
        eye = Eye(example.image, example.mask, example.geometry)
        if eye.image.shape != (SIDE, SIDE) or abs(eye.geometry.iris.r - RADIUS) > 1:
            eye = align(eye)
        return replace(example, image=eye.image, mask=eye.mask, geometry=eye.geometry)

    def loss(self, forward: course.Forward, bank: Bank, done: float) -> Tensor:
        if self.part == "judge":
            return self._judge_loss(forward, bank)
        batch = self._batch(bank, self.batch)
        genuine, impostor = batch.pairs()
        responses = forward(batch.strips)
        # Small responses count for little here, as the fragile bits that they will be count for nothing.
        soft = torch.tanh(1.5 * responses), _visible(batch.strips, responses)
        clearance, overlap = clearances(soft, impostor)
        # The root keeps a few hopeless or mislabelled pairs from being learnt by heart.
        shortfall = (1 + F.softplus(REGIMES[self.part][2] - clearance)).sqrt() - 1
        return 2 * mean_among(shortfall, genuine & (overlap > 0.1))

    @torch.no_grad()
    def findings(self, forward: course.Forward, training: Bank, validation: Bank) -> dict[str, Any]:
        """The band's calibration, from validation eyes as impostors of all the others."""
        if self.part == "judge":
            return {}

        def coded(bank: Bank) -> tuple[Batch, tuple[Tensor, Tensor], np.ndarray]:
            batch = self._batch(bank, 2 * self.batch, plain=True)
            responses = forward(batch.strips)
            valid = _visible(batch.strips, responses) * (responses.abs() > FRAGILE)
            found = redundancy(*(x.flatten(1, 2).cpu().numpy() for x in (responses > 0, valid)))
            return batch, (responses.sign(), valid), found

        torch.manual_seed(0)
        # Fragility is judged in standard deviations, so the normalisation must be that of the final weights.
        update_bn((self._batch(training, self.batch).strips for _ in range(24)), self.network)
        usual = round(float(np.quantile([coded(training)[2] for _ in range(4)], USUAL[self.part])), 3)
        columns = []
        for _ in range(min(len(training.examples) // self.batch + 1, 30)):
            (probes, ours, first), (references, theirs, second) = coded(validation), coded(training)
            turned = compared(ours, theirs)
            best = (turned[0] * turned[1].sqrt()).argmax(0, keepdim=True)
            agreement, overlap = (x.gather(0, best)[0].cpu().numpy() for x in turned)
            margin = STRANGERS * agreement / 2 * np.outer(trust(first, usual), trust(second, usual))
            couple = (probes.identity[:, None] << 32 | references.identity).cpu().numpy()
            chosen = probes.comparable(references).cpu().numpy() & (overlap > MIN_OVERLAP)
            columns.append((margin[chosen], overlap[chosen], couple[chosen]))
        return {"redundancy": usual, "calibration": calibrate(*map(np.concatenate, zip(*columns, strict=True)))}

    def _batch(self, bank: Bank, eyes: int, *, plain: bool = False) -> Batch:
        """`plain` leaves out the changes that only training needs."""
        members, counts, captures, sources = identities(bank)
        # In a mirror an iris is another iris, which doubles the identities.
        chosen = torch.rand(len(members) * (1 if plain else 2), device=self.device).argsort()[:eyes].repeat(VIEWS)
        identity, mirrored = chosen % len(members), chosen >= len(members)
        indices = members[identity, (torch.rand(len(chosen), device=self.device) * counts[identity]).long()]
        side, radii, _ = REGIMES[self.part]
        radius, count = math.exp(between(*map(math.log, radii))), len(chosen) // VIEWS
        sharp, typical, poor = indices.split([count, 2 * count, count])
        views = [
            self.darkroom.original(bank, sharp),
            self.darkroom.clean(bank, typical, side) if side < SIDE else self.darkroom.original(bank, typical),
            self.darkroom.poor(bank, poor, radius),
        ]
        images = torch.cat(views)
        place = torch.arange(len(chosen), device=self.device)
        is_poor = (place >= 3 * count)[:, None, None, None]
        error = uniform(images, 0, 1) * (1.6 + is_poor * 0.25 * RADIUS / radius) * (not plain)
        strips = unwrapped(bank, indices, images, error)
        if not plain:
            strips = relit(strips, (is_poor | chance(images, 0.55)).float())
            strips = torch.where(mirrored[:, None, None, None], mirror_image(strips), strips)
        uses_band = (place >= count) | (side == SIDE)
        return Batch(strips, identity, mirrored, captures[indices], sources[identity], uses_band)

    def _judge_loss(self, forward: course.Forward, bank: Bank) -> Tensor:
        images, truth, indices = [], [], bank.draw(2 * self.batch)
        for group, part in enumerate(indices.chunk(4)):
            radius = math.exp(between(math.log(5), math.log(70))) if group else RADIUS
            images.append(
                self.darkroom.poor(bank, part, radius, harm=0.3) if group else self.darkroom.original(bank, part)
            )
            truth.append(bank.native_r[part].clamp(max=min(radius, 64)))
        eyes = torch.cat(images)
        strips = relit(unwrapped(bank, indices, eyes, uniform(eyes, 0, 2)), chance(eyes, 0.3).float())
        votes = forward(strips)
        weights = F.adaptive_avg_pool2d(strips[:, 1:], (votes.shape[2], votes.shape[3]))
        estimate = (votes * weights).sum((1, 2, 3)) / (weights.sum((1, 2, 3)) + 1e-3)
        return F.smooth_l1_loss(estimate, (torch.cat(truth) / 32).log2(), beta=0.2)


def calibrate(margins: np.ndarray, overlaps: np.ndarray, couples: np.ndarray) -> dict[str, float]:
    """A band's exponent, gain and offset, from impostors' 0.5 − d and n / N, and a number for each two eyes.

    The exponent gives small and large overlaps the same tail. The rest makes that tail a normal one.
    """
    if len(margins) < 20:
        raise IrisError("too few pairs of different eyes to calibrate the code; give more eyes")
    # Two eyes that are far too alike on average are one eye, which a database has under two names.
    scores, couple = margins * overlaps**0.5, np.unique(couples, return_inverse=True)[1]
    median, upper = np.quantile(scores, (0.5, 0.84))
    true = (np.bincount(couple, scores) / np.bincount(couple))[couple] <= median + 5.5 * (upper - median)
    margins, overlaps = margins[true], overlaps[true]
    rarest = NormalDist().inv_cdf(1 - min(max(20 / len(margins), 2e-5), 0.1))
    deviates = np.linspace(max(rarest - 1.2, 0.5), rarest, 12)
    levels = [NormalDist().cdf(z) for z in deviates]
    small = overlaps <= np.quantile(overlaps, 0.3)

    def imbalance(exponent: float) -> float:
        scores = margins * overlaps**exponent
        return float(abs(np.quantile(scores[small], levels[:6]).mean() - np.quantile(scores, levels[:6]).mean()))

    exponent = min(np.linspace(0.25, 0.6, 8), key=imbalance)
    slope, offset = np.polyfit(deviates, np.quantile(margins * overlaps**exponent, levels), 1)
    found = {"exponent": exponent, "gain": SIGMA / max(slope, 1e-3), "offset": offset}
    return {name: round(float(value), 5) for name, value in found.items()}


def _visible(strips: Tensor, responses: Tensor) -> Tensor:
    return (F.adaptive_avg_pool2d(strips[:, 1:], (responses.shape[2], responses.shape[3])) > VISIBLE).float()
