"""The network that turns a strip into one band of the learned code, or judges its resolution."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from iristools.encoding.learned import GRID

TREND = math.radians(30)  # what varies more slowly around the iris tells more of the camera than of the eye
GATE_GAIN = 4  # lets the gate move as far in a short training as the responses do
OPEN = 0.75  # the gate's first bias


class Coder(nn.Module):
    """From a 32×256 strip and its mask to (planes, rows, columns). Turning the input turns the output.

    A `balanced` one makes a band of the code, and gives one plane more: the logit that a cell shows iris.
    """

    nearness: Tensor

    def __init__(
        self,
        rows: int,
        columns: int,
        planes: int,
        width: int,
        dilations: Sequence[int],
        balanced: bool = True,
    ) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d((GRID[0] // (4 * rows), GRID[1] // (2 * columns)))
        self.margin = 4 + 2 * sum(dilations)  # wrapped around once, so that no layer pads along the angle
        convolutions = [nn.Conv2d(4, 32, (4, 6), 2, (1, 0)), nn.Conv2d(32, width, (4, 3), (2, 1), (1, 0))]
        convolutions += [nn.Conv2d(width, width, 3, 1, (1, 0), (1, step)) for step in dilations]
        self.layers = nn.Sequential()
        for layer in convolutions:
            self.layers.extend([layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True)])
        self.layers.append(nn.Conv2d(width, planes, 1))
        if balanced:  # each bit is then set about half of the time
            self.layers.append(nn.BatchNorm2d(planes, affine=False))
            self.gate = nn.Conv2d(width, 1, 1)  # it starts open, also for weights that were trained without it
            self.gate.load_state_dict({"weight": 0 * self.gate.weight, "bias": torch.tensor([OPEN])})
        self.balanced, self.cell = balanced, (GRID[0] // rows, GRID[1] // columns)
        angles = torch.arange(columns) * (2 * math.pi / columns)
        self.register_buffer("nearness", ((angles[:, None] - angles).cos() / TREND**2).softmax(0), persistent=False)

    def example(self) -> Tensor:
        return torch.rand(1, 2, *GRID)

    def forward(self, strip: Tensor) -> Tensor:
        image, mask = strip[:, :1], strip[:, 1:]

        def centred(axes: tuple[int, ...]) -> Tensor:
            mean = (image * mask).mean(axes, keepdim=True) / (mask.mean(axes, keepdim=True) + 1e-4)
            x = (image - mean) * mask
            return x / (x.abs().mean((2, 3), keepdim=True) / (mask.mean((2, 3), keepdim=True) + 1e-4) + 1e-3)

        depth = torch.linspace(-1, 1, GRID[0], device=strip.device)[:, None] + 0 * mask
        x = self.pool(torch.cat([centred((2, 3)), centred((3,)), mask, depth], 1))
        x = torch.cat([x[..., -self.margin :], x, x[..., : self.margin]], 3)
        if not self.balanced:
            return self.layers(x)
        features = self.layers[:-2](x)
        x, visible = self.layers[-2:](features), F.avg_pool2d(mask, self.cell)
        responses = x - (x * visible) @ self.nearness / (visible @ self.nearness + 0.03)
        return torch.cat([responses, GATE_GAIN * self.gate(features)], 1)
