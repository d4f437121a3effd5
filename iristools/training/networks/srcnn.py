"""SRCNN: 64 filters of 9×9, 32 of 1×1 and one of 5×5, none of them padded."""

import torch
from torch import Tensor, nn


class Srcnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        convolutions = nn.Conv2d(1, 64, 9), nn.Conv2d(64, 32, 1), nn.Conv2d(32, 1, 5)
        self.layers = nn.Sequential(convolutions[0], nn.ReLU(True), convolutions[1], nn.ReLU(True), convolutions[2])
        # One path starts as the identity, and the other filters blind to brightness: training is far shorter.
        with torch.no_grad():
            convolutions[0].weight -= convolutions[0].weight.mean((2, 3), keepdim=True)
            for layer, bias in zip(convolutions, (2, 0, -2), strict=True):
                assert layer.bias is not None
                centre = layer.kernel_size[0] // 2
                layer.weight[1:, 0] *= layer is convolutions[0]
                layer.weight[0], layer.bias[:] = 0, 0
                layer.weight[0, 0, centre, centre], layer.bias[0] = 1, bias

    def example(self) -> Tensor:
        return torch.rand(1, 1, 33, 33)

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(4 * image - 2).float() / 4 + 0.5
