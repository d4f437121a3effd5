"""The small U-Net that both proposes irises and outlines them."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def block(before: int, after: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, 2 + stride, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Each width is a level at half the last one's resolution. The output has a `stride` of 1 or 4."""

    def __init__(self, widths: Sequence[int], outputs: int, stride: int) -> None:
        super().__init__()
        self.down = nn.ModuleList([block(1, widths[0], 2)])
        for before, after in pairwise(widths):
            self.down.append(nn.Sequential(block(before, after, 2), block(after, after)))
        self.bottom = nn.Sequential(block(widths[-1], widths[-1]), block(widths[-1], widths[-1]))
        rising = widths[::-1] if stride == 1 else widths[:0:-1]
        self.narrow = nn.ModuleList(nn.Conv2d(before, after, 1) for before, after in pairwise(rising))
        self.up = nn.ModuleList(block(width, width) for width in rising[1:])
        zoom = 2 if stride == 1 else 1
        self.head = nn.Sequential(nn.Conv2d(rising[-1], outputs * zoom**2, 3, padding=1), nn.PixelShuffle(zoom))

    def example(self) -> Tensor:
        return torch.rand(1, 1, 96, 96)

    def forward(self, image: Tensor) -> Tensor:
        x = image - image.mean((2, 3), keepdim=True)
        x = x / ((x * x).mean((2, 3), keepdim=True) + 1e-4).sqrt()
        skips = []
        for level in self.down:
            skips.append(x := level(x))
        x = skips.pop() + self.bottom(x)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = up(skips.pop() + F.interpolate(narrow(x), scale_factor=2))
        return self.head(x)
