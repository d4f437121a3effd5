"""Training the learned code: each band to keep genuine pairs clear of the impostors' tail, and the judge."""

import math
import time
from dataclasses import replace
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn

from iristools.alignment import RADIUS, SIDE, align
from iristools.encoding.learned import VISIBLE, BandCode, Least, bits_of
from iristools.encoding.symmetry import Symmetry
from iristools.errors import IrisError
from iristools.files.models import load_model
from iristools.geometry import Eye
from iristools.training.calibration import Views, calibrated
from iristools.training.camera import between, chance, uniform
from iristools.training.comparing import clearances, identities, mean_among, mirror_image
from iristools.training.defects import Spoilt, with_shared_defect
from iristools.training.examples import Example, TrainingSet
from iristools.training.strips import StripAugmenter, relit, unwrapped
from iristools.training.task import Forward, Split, TrainingTask


class Regime(NamedTuple):
    side: int  # of the aligned image that is typical of the band
    radii: tuple[float, float]  # of the irises that it is trained on
    clearance: float  # standard deviations that it tries to put between the impostors and a genuine pair
    # The share of the views whose codes are trusted in full. A small one evens out cameras, at a cost to genuine
    # pairs that only the fine bands can spare.
    usual: float
    least: Least
    symmetry: Symmetry


REGIMES = {
    "r7": Regime(15, (5.5, 11), 3.0, 0.8, Least(0, 0), Symmetry(0.3, 0.16, 0.21, 0.4)),
    "r13": Regime(29, (9, 21), 5.0, 0.8, Least(9.5, 9.5), Symmetry(0.2, 0.125, 0.16, 0.4)),
    "r26": Regime(57, (18, 42), 7.0, 0.2, Least(19, 19, 0.68), Symmetry(0.113, 0.1, 0.15, 0.15)),
    "r106": Regime(SIDE, (34, RADIUS), 8.5, 0.2, Least(40, 36, 0.75), Symmetry(0.082, 0.1, 0.15, 0.15)),
}
VIEWS = 4  # of each eye in a batch: a sharp one, one typical of the band, a poor one, and one with a defect
DEFECTS = 3  # in a batch, each shared by a third of the eyes
GATE_WEIGHT = 0.5  # of the loss for seeing iris where a defect has left none
DOUBT = 0.03  # of that, for not seeing it elsewhere, where real lashes may well be
NORMALISING_BATCHES = 24
CALIBRATION_VIEWS = (1500, 4500)  # of held-out eyes and of the others: over a million pairs of one camera


def _coder(rows: int, columns: int, planes: int, width: int, *dilations: int, **more: Any) -> dict[str, Any]:
    arguments = {"rows": rows, "columns": columns, "planes": planes, "width": width, "dilations": dilations}
    return {"architecture": "Coder", "arguments": arguments | more}


class Batch(NamedTuple):
    """An entry in each field for each view."""

    strips: Tensor  # the pixels, the mask, and where a defect has hidden the iris
    eye: Tensor
    mirrored: Tensor
    capture: Tensor
    camera: Tensor
    uses_band: Tensor  # false for sharp views in a coarse band: two of those would meet in the finest
    defect: Tensor  # a number from 1 for each shared defect, or else 0
    recognisable: Tensor

    def pairs(self) -> tuple[Tensor, Tensor]:
        """Which pairs are genuine, and which impostors. Eyes of different cameras would be too easy to tell apart."""

        def equal(values: Tensor) -> Tensor:
            return values[:, None] == values

        wanted = equal(self.camera) & (self.uses_band[:, None] | self.uses_band)
        genuine = equal(self.eye) & equal(self.mirrored) & ~equal(self.capture)
        sharing = equal(self.defect) & (self.defect > 0)
        return wanted & genuine & self.recognisable & self.recognisable[:, None], (wanted | sharing) & ~equal(self.eye)


class CodeTask(TrainingTask):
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
    quantized = True
    calibration_share = 0.2

    def __init__(self, part: str, network: torch.nn.Module, device: str) -> None:
        super().__init__(part, network, device)
        self.augmenter = StripAugmenter(load_model(None, "net"), device)

    @staticmethod
    def prepare(example: Example) -> Example:
        if not (example.geometry and example.eye):
            raise IrisError("it has no eye label; give iris-prep --labels or --pattern")
        eye = Eye(example.image, example.mask, example.geometry)
        if eye.image.shape != (SIDE, SIDE) or abs(eye.geometry.iris.r - RADIUS) > 1:
            eye = align(eye)
        return replace(example, image=eye.image, mask=eye.mask, geometry=eye.geometry)

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        if self.part == "judge":
            return self._judge_loss(forward, examples)
        batch = self._batch(examples)
        genuine, impostor = batch.pairs()
        output = forward(batch.strips[:, :2])
        responses, gate = output[:, :-1], output[:, -1:]
        shown, hidden = F.adaptive_avg_pool2d(batch.strips[:, 1:], (gate.shape[2], gate.shape[3])).split(1, 1)
        visible = (shown > VISIBLE).float()
        # Small responses count for little here, as the fragile bits that they will be count for nothing.
        clearance = clearances(torch.tanh(1.5 * responses) * gate.sigmoid() * visible, impostor)
        # The root keeps a few hopeless or mislabelled pairs from being learnt by heart.
        shortfall = (1 + F.softplus(REGIMES[self.part].clearance - clearance)).sqrt() - 1
        seen = (visible * (1 - hidden)).flatten(1)
        overlapping = seen @ seen.T > 0.1 * seen.shape[1]
        misjudged = torch.where(hidden > 0.7, F.softplus(gate), DOUBT * F.softplus(-gate) * (hidden < 0.1))
        return 2 * mean_among(shortfall, genuine & overlapping) + GATE_WEIGHT * mean_among(misjudged, visible)

    @torch.no_grad()
    def calibration(self, forward: Forward, data: Split, earlier: dict[str, Any], seconds: float) -> dict[str, Any]:
        """From held-out eyes as impostors of all the others, or from all eyes if the network has learnt none."""
        if self.part == "judge":
            return {}
        torch.manual_seed(0)
        regime = REGIMES[self.part]
        if self.changed:  # fragility is judged in standard deviations, which must be those of the final weights
            deadline = time.monotonic() + 0.15 * seconds
            rounds = takewhile(lambda done: not done or time.monotonic() < deadline, range(NORMALISING_BATCHES))
            update_bn((self._batch(data.training).strips[:, :2] for _ in rounds), self.network)
        references = self._views(data.training, CALIBRATION_VIEWS[1], 0.4 * seconds)
        probes = self._views(data.validation, CALIBRATION_VIEWS[0], 0.2 * seconds) if data.held_out else references
        found = calibrated(probes, references, regime.usual, earlier, changed=self.changed)
        return found | {"least": regime.least, "symmetry": regime.symmetry} if self.changed else found

    def _views(self, examples: TrainingSet, most: int, seconds: float) -> Views:
        """Coded in full precision, as the encoder does it."""
        codes, columns, deadline = list[BandCode](), [], time.monotonic() + seconds
        while not codes or (len(codes) < min(most, 2 * VIEWS * len(examples.items)) and time.monotonic() < deadline):
            batch = self._batch(examples, plain=True)
            outputs, masks = self.network(batch.strips[:, :2]).cpu().numpy(), batch.strips[:, 1].cpu().numpy()
            codes += [bits_of(output, mask, len(output) - 1) for output, mask in zip(outputs, masks, strict=True)]
            columns.append([column.cpu().numpy() for column in (batch.eye, batch.camera, batch.uses_band)])
        return Views(codes, *map(np.concatenate, zip(*columns, strict=True)))

    def _batch(self, examples: TrainingSet, *, plain: bool = False) -> Batch:
        """`plain` leaves out the changes that only training needs."""
        known, regime, eyes = identities(examples), REGIMES[self.part], len(identities(examples).counts)
        # In a mirror an iris is another iris, which doubles the identities.
        weights = known.counts.float().repeat(1 if plain else 2)
        chosen = torch.multinomial(weights, min(self.batch, len(weights)))
        chosen = chosen[(chosen >= eyes).float().argsort(stable=True)]  # so that eyes which share a defect face one way
        in_band = (regime.radii[0] <= examples.native_r) & (examples.native_r <= regime.radii[1])
        sharpness = examples.native_r.clamp(max=2 * regime.radii[1]).log2().round()
        likings = sharpness, in_band.float(), sharpness, in_band * (between(0, 1) < 0.6) + 0 * sharpness
        sharp, typical, poor, spoilt = (known.draw(chosen % eyes, liking) for liking in likings)
        radius = math.exp(between(*map(math.log, regime.radii)))
        views = [
            Spoilt(self.augmenter.original(examples, sharp)),
            Spoilt(self.augmenter.typical(examples, typical, regime.side)),
            Spoilt(self.augmenter.poor(examples, poor, radius)),
        ]
        last = self.augmenter.original(examples, spoilt)
        views += [Spoilt(last)] if plain else map(with_shared_defect, last.chunk(DEFECTS))

        def each(values: list[Any]) -> Tensor:
            """A value for each group of views, as one for each view."""
            return torch.cat(
                [torch.full((len(v.images),), x, device=self.device) for v, x in zip(views, values, strict=True)]
            )

        indices, images = torch.cat([sharp, typical, poor, spoilt]), torch.cat([view.images for view in views])
        masks = examples.masks[indices, None, :SIDE, :SIDE] * torch.cat([1 - v.masked + 0 * v.images for v in views])
        hidden = torch.cat([view.hidden + 0 * view.images for view in views])
        group = each(list(range(len(views))))
        is_poor, mirrored = (group == 2)[:, None, None, None], (chosen >= eyes).repeat(VIEWS)
        error = uniform(images, 0, 1) * (1.6 + is_poor * 0.25 * RADIUS / radius) * (not plain)
        strips = unwrapped(examples.circles[indices], images, torch.cat([masks, hidden], 1), error)
        if not plain:
            strips = relit(strips, (is_poor | chance(images, 0.55)).float())
            strips = torch.where(mirrored[:, None, None, None], mirror_image(strips), strips)
        eye = (chosen % eyes).repeat(VIEWS)
        return Batch(
            strips,
            eye,
            mirrored,
            known.captures[indices],
            known.cameras[eye],
            uses_band=(group == 1) | (group == 2) | in_band[indices] | (regime.side == SIDE),
            defect=(group - 2).clamp(0) * (not plain),
            recognisable=each([view.recognisable for view in views]),
        )

    def _judge_loss(self, forward: Forward, examples: TrainingSet) -> Tensor:
        images, truth, indices = [], [], examples.draw(2 * self.batch)
        for group, part in enumerate(indices.chunk(4)):
            radius = math.exp(between(math.log(5), math.log(70))) if group else RADIUS
            images.append(
                self.augmenter.poor(examples, part, radius, harm=0.3)
                if group
                else self.augmenter.original(examples, part)
            )
            truth.append(examples.native_r[part].clamp(max=min(radius, 64)))
        eyes, masks = torch.cat(images), examples.masks[indices, None, :SIDE, :SIDE].float()
        strips = relit(
            unwrapped(examples.circles[indices], eyes, masks, uniform(eyes, 0, 2)), chance(eyes, 0.3).float()
        )
        votes = forward(strips)
        weights = F.adaptive_avg_pool2d(strips[:, 1:], (votes.shape[2], votes.shape[3]))
        estimate = (votes * weights).sum((1, 2, 3)) / (weights.sum((1, 2, 3)) + 1e-3)
        return F.smooth_l1_loss(estimate, (torch.cat(truth) / 32).log2(), beta=0.2)
