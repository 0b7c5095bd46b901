"""Convolutional image classifiers."""

from collections.abc import Sequence

from torch import nn

from bench.inference.models.layers import (
    Activation,
    Branches,
    Gated,
    Permute,
    Residual,
    Scale,
    classifier,
    conv_norm,
    feed_forward,
)


def bottleneck(inputs: int, width: int, stride: int, groups: int) -> nn.Module:
    outputs = 4 * width
    residual = Residual(
        conv_norm(inputs, width),
        conv_norm(width, width, 3, stride, groups),
        conv_norm(width, outputs, activation=nn.Identity),
        shortcut=None if inputs == outputs else conv_norm(inputs, outputs, 1, stride, activation=nn.Identity),
    )
    return nn.Sequential(residual, nn.ReLU())


def bottleneck_stages(depths: Sequence[int], groups: int) -> nn.Module:
    blocks, inputs = nn.Sequential(), 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for block in range(depth):
            blocks.append(bottleneck(inputs, width, 2 if stage > 0 and block == 0 else 1, groups))
            inputs = 4 * width
    return blocks


def resnet50() -> nn.Module:
    """Version 1.5, whose strides are in the 3x3 convolutions."""
    stages = bottleneck_stages([3, 4, 6, 3], groups=1)
    return nn.Sequential(conv_norm(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), stages, classifier(2048))


def resnext29() -> nn.Module:
    """16x4d, for CIFAR-10."""
    return nn.Sequential(conv_norm(3, 64, 3), bottleneck_stages([3, 3, 3], groups=16), classifier(1024, 10))


def squeeze_excite(width: int, squeezed: int) -> nn.Module:
    squeeze, excite = nn.Conv2d(width, squeezed, 1), nn.Conv2d(squeezed, width, 1)
    return Gated(nn.AdaptiveAvgPool2d(1), squeeze, nn.SiLU(), excite, nn.Sigmoid())


def inverted_residual_network(
    sizes: Sequence[int],
    depths: Sequence[int],
    widths: Sequence[int],
    activation: Activation,
    *,
    excited: bool,
) -> nn.Module:
    """The first three arguments have an entry for each of the seven stages."""
    network, inputs = nn.Sequential(conv_norm(3, 32, 3, 2, activation=activation)), 32
    expansions, strides = [1, 6, 6, 6, 6, 6, 6], [1, 2, 2, 2, 1, 2, 1]
    for size, depth, outputs, expansion, stride in zip(
        sizes, depths, widths, expansions, strides, strict=True
    ):
        for block in range(depth):
            hidden = inputs * expansion
            layers = [conv_norm(inputs, hidden, activation=activation)] if expansion > 1 else []
            layers.append(conv_norm(hidden, hidden, size, 1 if block else stride, hidden, activation))
            if excited:
                layers.append(squeeze_excite(hidden, inputs // 4))
            layers.append(conv_norm(hidden, outputs, activation=nn.Identity))
            network.append(Residual(*layers) if block else nn.Sequential(*layers))
            inputs = outputs
    return network.extend([conv_norm(inputs, 1280, activation=activation), classifier(1280)])


def mobilenetv2() -> nn.Module:
    depths, widths = [1, 2, 3, 4, 3, 3, 1], [16, 24, 32, 64, 96, 160, 320]
    return inverted_residual_network([3] * 7, depths, widths, nn.ReLU6, excited=False)


def efficientnet_b0() -> nn.Module:
    depths, widths = [1, 2, 2, 3, 3, 4, 1], [16, 24, 40, 80, 112, 192, 320]
    return inverted_residual_network([3, 3, 5, 3, 5, 5, 3], depths, widths, nn.SiLU, excited=True)


def with_channels_last(*layers: nn.Module) -> nn.Module:
    return nn.Sequential(Permute(0, 2, 3, 1), *layers, Permute(0, 3, 1, 2))


def convnext_block(width: int) -> nn.Module:
    return Residual(
        nn.Conv2d(width, width, 7, padding=3, groups=width),
        with_channels_last(nn.LayerNorm(width), feed_forward(width), Scale(width)),
    )


def convnext_tiny() -> nn.Module:
    network = nn.Sequential(nn.Conv2d(3, 96, 4, 4), with_channels_last(nn.LayerNorm(96)))
    for stage, depth in enumerate([3, 3, 9, 3]):
        width = 96 << stage
        if stage > 0:
            network.extend([with_channels_last(nn.LayerNorm(width // 2)), nn.Conv2d(width // 2, width, 2, 2)])
        network.extend(convnext_block(width) for _ in range(depth))
    return network.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LayerNorm(768), nn.Linear(768, 1000)])


def inception(
    inputs: int, single: int, wide: tuple[int, int], narrow: tuple[int, int], pooled: int
) -> nn.Module:
    return Branches(
        conv_norm(inputs, single),
        *(
            nn.Sequential(conv_norm(inputs, reduced), conv_norm(reduced, width, 3))
            for reduced, width in (wide, narrow)
        ),
        nn.Sequential(nn.MaxPool2d(3, 1, 1), conv_norm(inputs, pooled)),
    )


def googlenet() -> nn.Module:
    """With batch norm, and with 3x3 convolutions in place of the 5x5 ones."""
    return nn.Sequential(
        conv_norm(3, 64, 7, 2),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        conv_norm(64, 64),
        conv_norm(64, 192, 3),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        inception(192, 64, (96, 128), (16, 32), 32),
        inception(256, 128, (128, 192), (32, 96), 64),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        inception(480, 192, (96, 208), (16, 48), 64),
        inception(512, 160, (112, 224), (24, 64), 64),
        inception(512, 128, (128, 256), (24, 64), 64),
        inception(512, 112, (144, 288), (32, 64), 64),
        inception(528, 256, (160, 320), (32, 128), 128),
        nn.MaxPool2d(2),
        inception(832, 256, (160, 320), (32, 128), 128),
        inception(832, 384, (192, 384), (48, 128), 128),
        classifier(1024),
    )
