"""The network that restores a fused strip."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from iristools.fusion.consensus import COARSE, Evidence

PLANES = len(Evidence._fields)
SEEN = 0.25  # the share of the frames that must see a place, or it stays masked


class Fuser(nn.Module):
    """From the evidence to a gain for the texture, a texture to add, and the mask's logit.

    It starts by changing nothing. The gain and the mask are smooth, or they would learn to dither.
    """

    place: Tensor

    def __init__(self, width: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.dilations = dilations
        self.margin = 8 + 2 * sum(dilations)  # wrapped around once, so that no layer pads along the angle
        self.first = nn.Conv2d(PLANES + 2, width, (4, 6), 2, (1, 0))
        self.middle = nn.ModuleList(nn.Conv2d(width, width, 3, 1, (step, 0), step) for step in dilations)
        self.last = nn.Conv2d(width, 6, 3, 1, (1, 0))
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)
        depth = torch.linspace(-1, 1, COARSE[0])[:, None]
        height = torch.sin((torch.arange(COARSE[1]) + 0.5) * (2 * math.pi / COARSE[1]))
        self.register_buffer("place", torch.stack(torch.broadcast_tensors(depth, height)), persistent=False)

    def example(self) -> Tensor:
        return torch.rand(1, PLANES, *COARSE)

    def forward(self, evidence: Tensor) -> Tensor:
        calm, seen = (evidence[:, [Evidence._fields.index(name)]] for name in ("calm", "seen"))
        x = torch.cat([evidence - 0.3, self.place + 0 * calm], 1)
        x = self.first(torch.cat([x[..., -self.margin :], x, x[..., : self.margin]], 3)).relu()
        for layer, step in zip(self.middle, self.dilations, strict=True):
            x = x[..., step:-step] + layer(x).relu()
        x = self.last(x)
        smooth = F.avg_pool2d(x[:, 4:], 3, 1, 1, count_include_pad=False)
        gain, logit = F.interpolate(smooth, scale_factor=2, mode="bilinear")[..., 4:-4].split(1, 1)
        added = 2 * F.pixel_shuffle(x[:, :4], 2)[..., 4:-4]
        logit = (4 * logit + 3 * calm - 1.5).minimum(30 * (seen - SEEN))
        return torch.cat([gain.clamp(-3, 2).exp(), added, logit], 1)
