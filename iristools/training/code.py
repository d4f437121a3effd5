"""Training the learned code: each band to keep genuine pairs clear of the impostors' tail, and the judge."""

import math
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.alignment import RADIUS, SIDE, align
from iristools.encoding.code import SIGMA
from iristools.encoding.learned import VISIBLE
from iristools.errors import IrisError
from iristools.files.models import load_model
from iristools.geometry import Eye
from iristools.matching import MAX_ROTATION
from iristools.matching.codes import MIN_OVERLAP
from iristools.training import course
from iristools.training.bank import Bank, Example
from iristools.training.camera import between, chance, uniform
from iristools.training.strips import Darkroom, relit, unwrapped

# For each band: the side of the aligned image that is typical of it, the iris radii that it is trained on,
# and how many standard deviations of the impostors it tries to put between them and a genuine pair.
REGIMES = {
    "r7": (15, (5.5, 11), 2.5),
    "r13": (29, (9, 21), 3.5),
    "r26": (57, (18, 40), 4.5),
    "r53": (SIDE, (30, RADIUS), 5.5),
}
VIEWS = 4  # of each eye in a batch: one original, two typical of the band, one poor
TAIL = 2.5  # the impostors that count most lie about this many standard deviations out


def _coder(rows: int, columns: int, planes: int, width: int, *dilations: int, **more: Any) -> dict[str, Any]:
    arguments = {"rows": rows, "columns": columns, "planes": planes, "width": width, "dilations": dilations}
    return {"architecture": "Coder", "arguments": arguments | more}


class Course(course.Course):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        "r7": _coder(4, 64, 16, 64, 1, 2, 2, 1),
        "r13": _coder(4, 128, 16, 48, 1, 2, 3, 2, 1),
        "r26": _coder(8, 128, 8, 48, 1, 2, 2),
        "r53": _coder(8, 128, 8, 48, 1, 2, 2, 1),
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
        strips, genuine, impostor = self._batch(bank, self.batch)
        soft_bits = torch.tanh(forward(strips) * (1.5 + 3 * done))  # hardening, since only the signs are kept
        agreement, overlap = _compared(soft_bits, strips[:, 1:])
        scores = (agreement * overlap.sqrt()).amax(0)

        def mean(values: Tensor, among: Tensor) -> Tensor:
            return (values * among).sum() / (among.sum() + 1e-6)

        centred = scores - mean(scores, impostor)
        deviates = centred / (mean(centred**2, impostor) + 1e-8).sqrt()
        tail = (
            torch.where(impostor, TAIL * deviates, -1e4).logsumexp((0, 1)) - impostor.sum().clamp(1).log()
        ) / TAIL
        return mean(F.softplus(tail + REGIMES[self.part][2] - deviates), genuine & (overlap[0] > 0.1))

    @torch.no_grad()
    def findings(self, forward: course.Forward, training: Bank, validation: Bank) -> dict[str, Any]:
        """The band's calibration, from the impostors of the training subjects."""
        if self.part == "judge":
            return {}
        torch.manual_seed(0)
        agreements, overlaps = [], []
        for _ in range(min(len(training.examples) // 64 + 1, 40)):
            strips, _, impostor = self._batch(training, 128, plain=True)
            agreement, overlap = _compared(forward(strips).sign(), strips[:, 1:])
            best = (agreement * overlap.sqrt()).argmax(0, keepdim=True)
            agreement, overlap = (x.gather(0, best)[0] for x in (agreement, overlap))
            chosen = (impostor & (overlap > MIN_OVERLAP)).triu()
            agreements.append(agreement[chosen].cpu().numpy() / 2)
            overlaps.append(overlap[chosen].cpu().numpy())
        return {"calibration": calibrate(np.concatenate(agreements), np.concatenate(overlaps))}

    def _batch(self, bank: Bank, eyes: int, *, plain: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Strips, and which pairs of them are genuine and which are impostors from the same camera."""
        members, counts, captures, sources = _identities(bank)
        # In a mirror an iris is another iris, which doubles the identities.
        chosen = (
            torch.rand(len(members) * (1 if plain else 2), device=self.device).argsort()[:eyes].repeat(VIEWS)
        )
        identity, mirrored = chosen % len(members), chosen >= len(members)
        indices = members[identity, (torch.rand(len(chosen), device=self.device) * counts[identity]).long()]
        side, radii, _ = REGIMES[self.part]
        radius, count = math.exp(between(*map(math.log, radii))), len(chosen) // VIEWS
        sharp, typical, poor = indices.split([count, 2 * count, count])
        views = [
            self.darkroom.original(bank, sharp),
            self.darkroom.clean(bank, typical, side)
            if side < SIDE
            else self.darkroom.original(bank, typical),
            self.darkroom.poor(bank, poor, radius),
        ]
        images = torch.cat(views)
        place = torch.arange(len(chosen), device=self.device)
        is_poor = (place >= 3 * count)[:, None, None, None]
        error = uniform(images, 0, 1) * (1.2 + is_poor * 0.25 * RADIUS / radius) * (not plain)
        strips = unwrapped(bank, indices, images, error)
        if not plain:
            strips = relit(strips, (is_poor | chance(images, 0.4)).float())
            mirror_image = strips.flip(3).roll(strips.shape[3] // 2, 3)  # the lids stay above and below
            strips = torch.where(mirrored[:, None, None, None], mirror_image, strips)
        # Two originals would be compared in the finest band.
        uses_band = (place >= count) | (side == SIDE)
        wanted = (uses_band | uses_band[:, None]) & (captures[indices] != captures[indices, None])
        impostor = (identity != identity[:, None]) & (sources[identity] == sources[identity, None])
        return strips, wanted & (chosen == chosen[:, None]), wanted & impostor

    def _judge_loss(self, forward: course.Forward, bank: Bank) -> Tensor:
        images, truth, indices = [], [], bank.draw(2 * self.batch)
        for group, part in enumerate(indices.chunk(4)):
            radius = math.exp(between(math.log(5), math.log(70))) if group else RADIUS
            images.append(
                self.darkroom.poor(bank, part, radius, harm=0.3)
                if group
                else self.darkroom.original(bank, part)
            )
            truth.append(bank.native_r[part].clamp(max=min(radius, 64)))
        eyes = torch.cat(images)
        strips = relit(unwrapped(bank, indices, eyes, uniform(eyes, 0, 2)), chance(eyes, 0.3).float())
        votes = forward(strips)
        weights = F.adaptive_avg_pool2d(strips[:, 1:], (votes.shape[2], votes.shape[3]))
        estimate = (votes * weights).sum((1, 2, 3)) / (weights.sum((1, 2, 3)) + 1e-3)
        return F.smooth_l1_loss(estimate, (torch.cat(truth) / 32).log2(), beta=0.2)


def calibrate(margins: np.ndarray, overlaps: np.ndarray) -> dict[str, float]:
    """A band's exponent, gain and offset, from impostors' 0.5 − d and n / N.

    The exponent gives small and large overlaps the same tail. The rest makes that tail a normal one.
    """
    if len(margins) < 20:
        raise IrisError("too few pairs of different eyes to calibrate the code; give more eyes")
    rarest = NormalDist().inv_cdf(1 - min(max(20 / len(margins), 2e-5), 0.1))
    deviates = np.linspace(max(rarest - 1.5, 0.5), rarest, 12)
    levels = [NormalDist().cdf(z) for z in deviates]
    small = overlaps <= np.quantile(overlaps, 0.3)

    def imbalance(exponent: float) -> float:
        scores = margins * overlaps**exponent
        return float(
            abs(np.quantile(scores[small], levels[:6]).mean() - np.quantile(scores, levels[:6]).mean())
        )

    exponent = min(np.linspace(0.25, 0.6, 8), key=imbalance)
    slope, offset = np.polyfit(deviates, np.quantile(margins * overlaps**exponent, levels), 1)
    found = {"exponent": exponent, "gain": SIGMA / max(slope, 1e-3), "offset": offset}
    return {name: round(float(value), 5) for name, value in found.items()}


def _compared(bits: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """For every turn and pair: the mean product of the common bits, and the share of cells in common."""
    planes, rows, columns = bits.shape[1:]
    valid = (F.adaptive_avg_pool2d(masks, (rows, columns)) > VISIBLE).float()
    reach = int(MAX_ROTATION * columns / 360)
    turns = torch.arange(2 * reach + 1, device=bits.device).roll(-reach) - reach

    def products(x: Tensor) -> Tensor:
        """All turns at once, through the Fourier transform along the angle."""
        spectra = torch.fft.rfft(x).flatten(1, 2).permute(2, 0, 1)
        return torch.fft.irfft(spectra @ spectra.mH, columns, dim=0)[turns]

    common = products(valid).round().clamp(min=1)
    return products(bits * valid) / (planes * common), common / (rows * columns)


@cache
def _identities(bank: Bank) -> tuple[Tensor, ...]:
    """Each eye's examples as a padded table, how many it has, a number for each capture, each eye's set."""
    eyes: dict[tuple[int, str], list[int]] = {}
    for index, example in enumerate(bank.examples):
        eyes.setdefault((example.source, example.eye), []).append(index)
    longest = max(map(len, eyes.values()))
    if len(eyes) < 2 or longest < 2:
        raise IrisError("training a code needs several images of each eye, and six subjects or more")
    columns = (
        [members + members[:1] * (longest - len(members)) for members in eyes.values()],
        [len(members) for members in eyes.values()],
        np.unique([example.capture for example in bank.examples], return_inverse=True)[1],
        [source for source, _ in eyes],
    )
    return tuple(torch.tensor(column, device=bank.device) for column in columns)
