"""Transformer encoders."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.inference.models.layers import Permute, Residual, feed_forward


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (project(x).unflatten(-1, (self.heads, -1)).transpose(1, 2) for project in self.projections)
        return self.output(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class AddPositions(nn.Module):
    def __init__(self, length: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(length, width) / 2)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.positions


class ThroughClassToken(nn.Module):
    """Puts a learnt token before the others, and returns what the layers make of it."""

    def __init__(self, width: int, *layers: nn.Module) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.randn(width))
        self.layers = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(torch.cat([self.token.expand(x.shape[0], 1, -1), x], 1))[:, 0]


def sublayers(layers: int, width: int, heads: int) -> list[nn.Module]:
    return [part for _ in range(layers) for part in (SelfAttention(width, heads), feed_forward(width))]


def post_norm_encoder(layers: int, width: int, heads: int) -> nn.Module:
    parts = sublayers(layers, width, heads)
    return nn.Sequential(*(nn.Sequential(Residual(part), nn.LayerNorm(width)) for part in parts))


def pre_norm_encoder(layers: int, width: int, heads: int) -> nn.Module:
    parts = sublayers(layers, width, heads)
    return nn.Sequential(*(Residual(nn.LayerNorm(width), part) for part in parts), nn.LayerNorm(width))


def bert_base() -> nn.Module:
    return post_norm_encoder(layers=12, width=768, heads=12)


def minilm() -> nn.Module:
    return post_norm_encoder(layers=6, width=384, heads=12)


def vit_small() -> nn.Module:
    patches = nn.Sequential(nn.Conv2d(3, 384, 16, 16), nn.Flatten(2), Permute(0, 2, 1))
    encoder = pre_norm_encoder(layers=12, width=384, heads=6)
    return nn.Sequential(
        patches, ThroughClassToken(384, AddPositions(197, 384), encoder), nn.Linear(384, 1000)
    )


def whisper_tiny() -> nn.Module:
    frames = nn.Sequential(nn.Conv1d(80, 384, 3, 1, 1), nn.GELU(), nn.Conv1d(384, 384, 3, 2, 1), nn.GELU())
    encoder = pre_norm_encoder(layers=4, width=384, heads=6)
    return nn.Sequential(frames, Permute(0, 2, 1), AddPositions(1500, 384), encoder)
