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
from iristools.fusion.consensus import COARSE, CONTRAST, Evidence, consensus, smoothed, texture_of
from iristools.fusion.robust import FINEST
from iristools.geometry import Eye
from iristools.resize import to_uint8
from iristools.rubbersheet import normalize, resample
from iristools.training.camera import between
from iristools.training.comparing import clearances, identities, mean_among, mirror_image
from iristools.training.examples import Example, TrainingSet
from iristools.training.networks.exchange import restore
from iristools.training.task import Forward, TrainingTask
from iristools.walkthrough import walk_through

FRAMES = (2, 13)
SEVERITIES = (0.3, 1.5)
VIEWS = 4  # of each eye in a batch: one still, and the rest fused
FIDELITY = 0.01  # the price of changing the texture


@dataclass(frozen=True, kw_only=True)
class FusionExample(Example):
    """A still's strip, with the evidence from a sequence that was made of the still."""

    evidence: np.ndarray


class FuserTask(TrainingTask):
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

    @staticmethod
    def prepare(example: Example) -> Example:
        if not (example.geometry and example.eye):
            raise IrisError("it has no eye label; give iris-prep --labels or --pattern")
        still = Eye(example.image, example.mask, example.geometry)
        rng = np.random.default_rng([zlib.crc32(example.capture.encode()), example.source])
        count = int(math.exp(rng.uniform(math.log(FRAMES[0]), math.log(FRAMES[1]))))
        frames = walk_through(still, count, rng, severity=rng.uniform(*SEVERITIES))
        if not (found := texture_of(consensus([normalize(frame) for frame in frames]))):
            raise UnusableError("no visible iris")
        image, mask = resample(normalize(still), COARSE)
        strip: dict[str, Any] = {"image": to_uint8(image), "mask": mask, "geometry": None}
        return FusionExample(**vars(example) | strip, evidence=np.array(found.evidence, np.float16))

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        known = identities(examples)
        # Mostly of one camera, since those of two are too easy to tell apart.
        camera = examples.items[int(examples.draw(1))].camera
        eyes = (torch.rand(len(known.counts), device=self.device) + (known.cameras != camera)).argsort()[: self.batch]
        identity = eyes.repeat(VIEWS)
        indices = known.draw(identity)
        mirrored = (torch.rand(len(eyes), 1, 1, 1, device=self.device) < 0.5).repeat(VIEWS, 1, 1, 1)

        def turned(planes: Tensor) -> Tensor:
            return torch.where(mirrored[: len(planes)], mirror_image(planes), planes)

        stills, fused = indices[: len(eyes)], indices[len(eyes) :]
        evidence = turned(_evidence(examples)[fused].float())
        gain, added, logit = forward(evidence).split(1, 1)
        planes = dict(zip(Evidence._fields, evidence.split(1, 1), strict=True))
        before, calm, contrast = planes["texture"], planes["calm"], CONTRAST * planes["contrast"].exp()
        after = restored(before, gain, added)
        sharp = turned(torch.cat([examples.pixels(stills), examples.masks[stills, None]], 1)[:, :, : COARSE[0]])
        strips = torch.cat([sharp, torch.cat([(contrast * after).clamp(-1, 1).exp() / 2, _hard(logit.sigmoid())], 1)])

        same = identity[:, None] == identity
        genuine = same & (known.captures[indices, None] != known.captures[indices])
        impostor = ~same & (known.cameras[identity, None] == known.cameras[identity])
        codes = gabor_code(*strips.split(1, 1)), self._learned(*strips.split(1, 1))
        nearness = torch.stack([(-clearances(code, impostor).clamp(min=-1) / 4).exp() for code in codes])
        return mean_among(nearness, genuine) + FIDELITY * ((after - before) ** 2 * calm).mean()

    def _learned(self, image: Tensor, mask: Tensor) -> Tensor:
        strips = torch.cat([image, mask.detach()], 1).contiguous(memory_format=torch.channels_last)
        output = self.coders[between(0, 1) < 0.4](strips)
        return torch.tanh(1.5 * output[:, :-1]) * output[:, -1:].sigmoid() * _hard(F.avg_pool2d(mask, (4, 2)), VISIBLE)


def restored(texture: Tensor, gain: Tensor, added: Tensor) -> Tensor:
    """As `Robust.finish` applies the network's output, with its own smoothing in the form of two matrices."""
    down, across = (matrix.to(texture.device) for matrix in _smoothing())
    return texture + down @ ((gain - 1) * texture + added) @ across


def gabor_code(image: Tensor, mask: Tensor) -> Tensor:
    """`gabor2d` with its own filters, and with unit phasors in the place of its bits."""
    encoder = gabor2d.Encoder()
    filters, radial = (torch.from_numpy(array).to(image.device) for array in (encoder.filters, encoder.radial))
    texture = (image - (image * mask).sum(3, True) / mask.sum(3, True).clamp(min=1)) * mask
    response = torch.fft.ifft(torch.fft.fft(radial @ texture) * filters)
    power = response.real**2 + response.imag**2
    phasors = response / (power + 0.003 * power.mean((2, 3), True).detach() + 1e-12).sqrt()
    return torch.cat([phasors.real, phasors.imag], 1) * _hard(F.avg_pool2d(mask, (4, 1)))


@cache
def _smoothing() -> tuple[Tensor, Tensor]:
    rows, columns = (np.eye(length, dtype="f4") for length in COARSE)
    down = smoothed(rows[:, :, None] + np.zeros(COARSE, "f4"), FINEST)[:, :, 0].T
    across = smoothed(columns[:, None] + np.zeros(COARSE, "f4"), FINEST)[:, 0]
    return torch.from_numpy(down.copy()), torch.from_numpy(across.copy())


def _hard(share: Tensor, least: float = 0.5) -> Tensor:
    """0 or 1, with the gradient of the share."""
    return share + ((share > least).float() - share).detach()


@cache
def _evidence(examples: TrainingSet) -> Tensor:
    return torch.from_numpy(np.stack([e.evidence for e in examples.items if isinstance(e, FusionExample)])).to(
        examples.device
    )
