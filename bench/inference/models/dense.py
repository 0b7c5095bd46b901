"""Models with a result for each pixel or sample, whose activations far outweigh their weights."""

import torch
from torch import Tensor, nn

from bench.inference.models.layers import Branches, Gated, Residual, Scale, conv_norm


class ChannelNorm(nn.Module):
    """Layer norm over an image's channels, spelt out as NAFNet does."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, 1, 1).uniform_(0.75, 1.25))
        self.bias = nn.Parameter(torch.randn(width, 1, 1) / 10)

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(1, keepdim=True)
        return centred / (centred.pow(2).mean(1, keepdim=True) + 1e-6).sqrt() * self.weight + self.bias


class SimpleGate(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, 1)
        return first * second


def nafnet_block(width: int) -> nn.Module:
    spatial = Residual(
        ChannelNorm(width),
        nn.Conv2d(width, 2 * width, 1),
        nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width),
        SimpleGate(),
        Gated(nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, width, 1)),
        nn.Conv2d(width, width, 1),
        Scale(width, 1, 1),
    )
    pointwise = Residual(
        ChannelNorm(width),
        nn.Conv2d(width, 2 * width, 1),
        SimpleGate(),
        nn.Conv2d(width, width, 1),
        Scale(width, 1, 1),
    )
    return nn.Sequential(spatial, pointwise)


def nafnet() -> nn.Module:
    return nn.Sequential(*(nafnet_block(32) for _ in range(4)))


def nerf() -> nn.Module:
    """From a sample's encoded position to its colour and density."""
    hidden = (nn.Sequential(nn.Linear(64, 64), nn.ReLU()) for _ in range(6))
    return nn.Sequential(*hidden, nn.Linear(64, 4))


def unet_level(inputs: int, width: int, levels_below: int) -> nn.Module:
    level = nn.Sequential(conv_norm(inputs, width, 3), conv_norm(width, width, 3))
    if levels_below > 0:
        below = unet_level(width, 2 * width, levels_below - 1)
        detour = nn.Sequential(nn.MaxPool2d(2), below, nn.ConvTranspose2d(2 * width, width, 2, 2))
        level.extend(
            [Branches(nn.Identity(), detour), conv_norm(2 * width, width, 3), conv_norm(width, width, 3)]
        )
    return level


def unet() -> nn.Module:
    return nn.Sequential(unet_level(3, 32, levels_below=3), nn.Conv2d(32, 2, 1))
