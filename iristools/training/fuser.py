"""Training the fuser: simulated sequences of an eye should match each other and its stills, by two kinds of code."""

import math
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.encoding import gabor2d
from iristools.encoding.learned import VISIBLE
from iristools.errors import IrisError, UnusableError
from iristools.files.models import load_model
from iristools.fusion.consensus import COARSE, CONTRAST, consensus
from iristools.fusion.method import Fusion
from iristools.geometry import Eye
from iristools.networks.exchange import restore
from iristools.resize import to_uint8
from iristools.rubbersheet import normalize, resample
from iristools.training import course
from iristools.training.bank import Bank, Example
from iristools.training.camera import between
from iristools.training.comparing import clearances, identities, mean_among, mirror_image
from iristools.walkthrough import walk_through

FRAMES = (2, 13)
SEVERITIES = (0.3, 1.5)
VIEWS = 4  # of each eye in a batch: one still, and the rest fused
FIDELITY = 0.01  # the price of changing the texture


@dataclass(frozen=True, kw_only=True)
class Filmed(Example):
    """A still's strip, with the evidence from a sequence that was made of the still."""

    evidence: np.ndarray


class Course(course.Course):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        "fuser": {"architecture": "Fuser", "arguments": {"width": 32, "dilations": (1, 2, 3, 1)}}
    }
    batch = 64  # eyes
    learning_rate = 2e-3
    weight_decay = 0.05

    def __init__(self, part: str, network: torch.nn.Module, device: str) -> None:
        super().__init__(part, network, device)
        code = load_model(None, "code")
        self.coders = [restore(code, band).requires_grad_(False).to(device) for band in ("r26", "r106")]
        gabor = gabor2d.Encoder()
        self.filters, self.radial = (torch.from_numpy(array).to(device) for array in (gabor.filters, gabor.radial))

    @staticmethod
    def prepare(example: Example) -> Example:
        if not (example.geometry and example.eye):
            raise IrisError("it has no eye label; give iris-prep --labels or --pattern")
        still = Eye(example.image, example.mask, example.geometry)
        rng = np.random.default_rng([zlib.crc32(example.capture.encode()), example.source])
        count = int(math.exp(rng.uniform(math.log(FRAMES[0]), math.log(FRAMES[1]))))
        frames = walk_through(still, count, rng, severity=rng.uniform(*SEVERITIES))
        if not (found := consensus([Fusion().layer(normalize(frame)) for frame in frames])):
            raise UnusableError("no visible iris")
        image, mask = resample(normalize(still), COARSE)
        strip: dict[str, Any] = {"image": to_uint8(image), "mask": mask, "geometry": None}
        return Filmed(**vars(example) | strip, evidence=found.evidence.astype(np.float16))

    def loss(self, forward: course.Forward, bank: Bank, done: float) -> Tensor:
        members, counts, captures, sources = identities(bank)
        # Mostly of one camera, since those of two are too easy to tell apart.
        camera = bank.examples[int(bank.draw(1))].source
        eyes = (torch.rand(len(members), device=self.device) + (sources != camera)).argsort()[: self.batch]
        identity = eyes.repeat(VIEWS)
        indices = members[identity, (torch.rand(len(identity), device=self.device) * counts[identity]).long()]
        mirrored = (torch.rand(len(eyes), 1, 1, 1, device=self.device) < 0.5).repeat(VIEWS, 1, 1, 1)

        def turned(planes: Tensor) -> Tensor:
            return torch.where(mirrored[: len(planes)], mirror_image(planes), planes)

        stills, fused = indices[: len(eyes)], indices[len(eyes) :]
        evidence = turned(_evidence(bank)[fused].float())
        gain, added, logit = forward(evidence).split(1, 1)
        before, calm, contrast = evidence[:, :1], evidence[:, 1:2], CONTRAST * evidence[:, -1:].exp()
        after = gain * before + added
        sharp = turned(torch.cat([bank.pixels(stills), bank.masks[stills, None]], 1)[:, :, : COARSE[0]])
        strips = torch.cat([sharp, torch.cat([(contrast * after).clamp(-1, 1).exp() / 2, _hard(logit.sigmoid())], 1)])

        same = identity[:, None] == identity
        genuine = same & (captures[indices, None] != captures[indices])
        impostor = ~same & (sources[identity, None] == sources[identity])
        codes = self._gabor(*strips.split(1, 1)), self._learned(*strips.split(1, 1))
        nearness = torch.stack([(-clearances(code, impostor)[0].clamp(min=-1) / 4).exp() for code in codes])
        return mean_among(nearness, genuine) + FIDELITY * ((after - before) ** 2 * calm).mean()

    def _gabor(self, image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`gabor2d`, with unit phasors in the place of its bits."""
        texture = (image - (image * mask).sum(3, True) / (mask.sum(3, True) + 1)) * mask
        response = torch.fft.ifft(torch.fft.fft(self.radial @ texture) * self.filters)
        power = response.real**2 + response.imag**2
        phasors = response / (power + 0.003 * power.mean((2, 3), True).detach() + 1e-12).sqrt()
        return torch.cat([phasors.real, phasors.imag], 1), _hard(F.avg_pool2d(mask, (4, 1)))

    def _learned(self, image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        strips = torch.cat([image, mask.detach()], 1).contiguous(memory_format=torch.channels_last)
        responses = self.coders[between(0, 1) < 0.4](strips)
        return torch.tanh(1.5 * responses), _hard(F.avg_pool2d(mask, (4, 2)), VISIBLE)


def _hard(share: Tensor, least: float = 0.5) -> Tensor:
    """0 or 1, with the gradient of the share."""
    return share + ((share > least).float() - share).detach()


@cache
def _evidence(bank: Bank) -> Tensor:
    return torch.from_numpy(np.stack([e.evidence for e in bank.examples if isinstance(e, Filmed)])).to(bank.device)
