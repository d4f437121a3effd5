"""The stacked auto-encoder, 1089-1000-2000-2600-2000-441."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from iristools.superres.sae import CENTRE, PATCH

GAIN = 8  # brings the contrast within a patch to about 1


class AutoEncoder(nn.Module):
    """From patches (batch, patches, 33, 33) to their centres. Each patch's mean goes around the network."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([PATCH**2, *widths]))
        self.output = nn.Linear(widths[-1], CENTRE**2)

    def example(self) -> Tensor:
        return torch.rand(1, 2, PATCH, PATCH)

    def forward(self, patches: Tensor) -> Tensor:
        centres = self.output(self._features(patches, len(self.hidden))).float() / GAIN
        return centres.view(patches.shape[0], -1, CENTRE, CENTRE) + patches.mean((2, 3), keepdim=True)

    def pretraining_error(self, patches: Tensor, depth: int) -> Tensor:
        """How badly one layer, decoded by its own transpose, gives back what the layers below it make."""
        given, layer = self._features(patches, depth).detach(), self.hidden[depth]
        assert isinstance(layer, nn.Linear)
        return F.mse_loss((layer(given).relu() @ layer.weight).float(), given.float())

    def _features(self, patches: Tensor, depth: int) -> Tensor:
        x = GAIN * (patches - patches.mean((2, 3), keepdim=True)).flatten(2)
        for layer in self.hidden[:depth]:
            x = layer(x).relu()
        return x
