"""Convolutions, pooling and resampling."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.rules import Site, rule
from vitrail.torch_backend.sizes import Shape

aten = torch.ops.aten
_Steps = list[int]


def _window(strides: _Steps, padding: Shape, dilations: _Steps, ceil_mode: bool = False) -> vt.Window:
    return vt.Window(strides, dilations, padding, padding, ceil_mode)


@rule(aten.convolution.default)
def _convolution(
    _: Site,
    x: vt.Tensor,
    weight: vt.Tensor,
    bias: vt.Tensor,
    strides: _Steps,
    padding: Shape,
    dilations: _Steps,
    transposed: bool,
    output_padding: Shape,
    groups: int,
) -> vt.Tensor:
    settings = vt.ConvolutionSettings(_window(strides, padding, dilations), groups)
    if transposed:
        return vt.transposed_convolution(x, weight, bias, settings, output_padding)
    return vt.convolution(x, weight, bias, settings)


@rule(aten.convolution_backward.default)
def _convolution_backward(
    _: Site, gradient: vt.Tensor, x: vt.Tensor, weight: vt.Tensor, *options: Any
) -> list[vt.Tensor]:
    _bias_shape, strides, padding, dilations, transposed, _output_padding, groups, _wanted = options
    function = vt.transposed_convolution_gradients if transposed else vt.convolution_gradients
    result = function(
        gradient, x, weight, vt.ConvolutionSettings(_window(strides, padding, dilations), groups)
    )
    return [result.input, result.weight, result.bias]


@rule(aten.im2col.default)
def _image_to_columns(
    _: Site, x: vt.Tensor, kernel: _Steps, dilations: _Steps, padding: Shape, strides: _Steps
) -> vt.Tensor:
    return vt.image_to_columns(x, _each(kernel, 2), _window(strides, padding, dilations))


@rule(aten.col2im.default)
def _columns_to_image(
    _: Site, x: vt.Tensor, sizes: Shape, kernel: _Steps, dilations: _Steps, padding: Shape, strides: _Steps
) -> vt.Tensor:
    return vt.columns_to_image(x, sizes, _each(kernel, 2), _window(strides, padding, dilations))


def _each(kernel: _Steps, rank: int) -> _Steps:
    """One size may stand for all dimensions."""
    return kernel * rank if len(kernel) == 1 else kernel


# The rules from here on take the number of pooled or resampled dimensions first.


def _max_pool(
    rank: int,
    _: Site,
    x: vt.Tensor,
    kernel: _Steps,
    strides: _Steps,
    padding: Shape,
    dilations: _Steps,
    ceil_mode: bool,
) -> list[vt.Tensor]:
    arguments = (x, _each(kernel, rank), _window(strides or kernel, padding, dilations, ceil_mode))
    return [vt.max_pool(*arguments), vt.max_pool_indices(*arguments)]


def _max_pool_backward(rank: int, _: Site, gradient: vt.Tensor, x: vt.Tensor, *others: Any) -> vt.Tensor:
    return vt.max_pool_gradient(gradient, others[-1], x.shape[-rank:])


def _averaging(
    rank: int,
    kernel: _Steps,
    strides: _Steps,
    padding: Shape,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> tuple[_Steps, vt.Window, vt.AverageSettings]:
    window = _window(strides or kernel, padding, [], ceil_mode)
    return _each(kernel, rank), window, vt.AverageSettings(count_padding, divisor or 0)


def _average_pool(rank: int, _: Site, x: vt.Tensor, *options: Any) -> vt.Tensor:
    return vt.average_pool(x, *_averaging(rank, *options))


def _average_pool_backward(rank: int, _: Site, gradient: vt.Tensor, x: vt.Tensor, *options: Any) -> vt.Tensor:
    return vt.average_pool_gradient(gradient, x.shape, *_averaging(rank, *options))


def _adaptive_average_pool(rank: int, site: Site, x: vt.Tensor, _sizes: Shape) -> vt.Tensor:
    return vt.adaptive_average_pool(x, site.shape[-rank:])


def _adaptive_average_pool_backward(rank: int, _: Site, gradient: vt.Tensor, x: vt.Tensor) -> vt.Tensor:
    return vt.adaptive_average_pool_gradient(gradient, x.shape[-rank:])


def _adaptive_max_pool(rank: int, site: Site, x: vt.Tensor, _sizes: Shape) -> list[vt.Tensor]:
    sizes = site.shape[-rank:]
    return [vt.adaptive_max_pool(x, sizes), vt.adaptive_max_pool_indices(x, sizes)]


_POOLING: dict[str, Callable[..., Any]] = {
    "max_pool{}d_with_indices": _max_pool,
    "max_pool{}d_with_indices_backward": _max_pool_backward,
    "avg_pool{}d": _average_pool,
    "avg_pool{}d_backward": _average_pool_backward,
    "_adaptive_avg_pool{}d": _adaptive_average_pool,
    "_adaptive_avg_pool{}d_backward": _adaptive_average_pool_backward,
    "adaptive_max_pool{}d": _adaptive_max_pool,
    "adaptive_max_pool{}d_backward": _max_pool_backward,
}
for _name, _function in _POOLING.items():
    for _rank in (2, 3):
        rule(getattr(aten, _name.format(_rank)).default)(functools.partial(_function, _rank))


def _resizing(
    name: str, interpolation: vt.Interpolation, sizes: Shape, options: Sequence[Any]
) -> tuple[list[vt.ResizeAxis], vt.ResizeSettings]:
    """`options` are `align_corners`, which the nearest neighbour lacks, and the scales."""
    scales = options[-len(sizes) :]
    axes = [vt.ResizeAxis(2 + dim, size, scales[dim]) for dim, size in enumerate(sizes)]
    align_corners = len(options) > len(sizes) and options[0]
    return axes, vt.upsample_settings(
        interpolation, align_corners, antialias="_aa" in name, exact="exact" in name
    )


def _upsample(
    name: str, interpolation: vt.Interpolation, _: Site, x: vt.Tensor, sizes: Shape, *options: Any
) -> vt.Tensor:
    return vt.resize(x, *_resizing(name, interpolation, sizes, options))


def _upsample_backward(
    name: str,
    interpolation: vt.Interpolation,
    _: Site,
    gradient: vt.Tensor,
    sizes: Shape,
    shape: Shape,
    *options: Any,
) -> vt.Tensor:
    return vt.resize_gradient(gradient, shape, *_resizing(name, interpolation, sizes, options))


_UPSAMPLING = {
    vt.Interpolation.NEAREST: [
        *(f"upsample_nearest{rank}d" for rank in (1, 2, 3)),
        *(f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)),
    ],
    vt.Interpolation.LINEAR: [
        "upsample_linear1d",
        "upsample_bilinear2d",
        "upsample_trilinear3d",
        "_upsample_bilinear2d_aa",
    ],
    vt.Interpolation.CUBIC: ["upsample_bicubic2d", "_upsample_bicubic2d_aa"],
}
for _kind, _names in _UPSAMPLING.items():
    for _name in _names:
        rule(getattr(aten, _name).default)(functools.partial(_upsample, _name, _kind))
        rule(getattr(aten, f"{_name}_backward").default)(functools.partial(_upsample_backward, _name, _kind))


@rule(aten.grid_sampler_2d.default, aten.grid_sampler_3d.default)
def _grid_sample(
    _: Site, x: vt.Tensor, grid: vt.Tensor, mode: int, padding: int, align_corners: bool
) -> vt.Tensor:
    interpolation = (vt.Interpolation.LINEAR, vt.Interpolation.NEAREST, vt.Interpolation.CUBIC)[mode]
    outside = (vt.GridPadding.ZEROS, vt.GridPadding.BORDER, vt.GridPadding.REFLECTION)[padding]
    return vt.grid_sample(x, grid, vt.GridSettings(interpolation, outside, align_corners))
