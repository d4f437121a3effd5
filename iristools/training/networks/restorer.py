"""A residual network at the low resolution, whose output is the detail that bicubic enlargement lacks."""

import torch
from torch import Tensor, nn

PLANES = 7  # as `superres.net` makes them


def convolution(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, padding=1)


class Restorer(nn.Module):
    def __init__(self, scale: int, width: int, blocks: int, planes: int = PLANES) -> None:
        super().__init__()
        self.planes = planes
        # At factor 2 the input is large, and more weights on a coarser grid do more for the same time.
        self.stem = nn.Conv2d(planes, width, 5, 2, 2) if scale == 2 else convolution(planes, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(width, width), nn.ReLU(inplace=True), convolution(width, width))
            for _ in range(blocks)
        )
        if scale <= 4:
            self.tail = nn.Sequential(convolution(width, 16), nn.PixelShuffle(4))
        else:
            doubling = convolution(width, 4 * 32), nn.PixelShuffle(2), nn.ReLU(inplace=True)
            self.tail = nn.Sequential(*doubling, convolution(32, scale**2 // 4), nn.PixelShuffle(scale // 2))
        for block in self.blocks:
            nn.init.zeros_(block.get_parameter("2.weight"))

    def example(self) -> Tensor:
        return torch.rand(1, self.planes, 16, 16)

    def forward(self, planes: Tensor) -> Tensor:
        x = self.stem(torch.cat([8 * planes[:, :1] - 4, planes[:, 1:]], 1))
        for block in self.blocks:
            x = x + block(x)
        return self.tail(x).float() / 16
