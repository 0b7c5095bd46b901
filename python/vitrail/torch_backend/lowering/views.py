"""Operators that only move elements."""

import functools
from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.layout import dense_strides
from vitrail.torch_backend.lowering.rules import Operand, Site, aligned, require, reshaped, rule
from vitrail.torch_backend.nodes import base_of, traced
from vitrail.torch_backend.sizes import Shape, Size

aten, prims = torch.ops.aten, torch.ops.prims


@rule(
    aten._unsafe_view.default,
    aten.alias.default,
    aten.detach.default,
    aten.squeeze.default,
    aten.squeeze.dim,
    aten.squeeze.dims,
    aten.unsqueeze.default,
    aten.view.default,
)
def _reshape(site: Site, x: vt.Tensor, *_: Any) -> vt.Tensor:
    return reshaped(x, site.shape)


@rule(aten.expand.default)
def _expand(site: Site, x: vt.Tensor, *_: Any) -> vt.Tensor:
    return site.filled(aligned(x, site.shape))


@rule(aten.permute.default)
def _permute(_: Site, x: vt.Tensor, order: list[int]) -> vt.Tensor:
    return vt.transpose(x, [dim % x.rank for dim in order])


@rule(aten.t.default, aten.transpose.int)
def _transpose(_: Site, x: vt.Tensor, first: int = 0, second: int = 1) -> vt.Tensor:
    if x.rank < 2:
        return x
    order = list(range(x.rank))
    order[first], order[second] = order[second], order[first]
    return vt.transpose(x, order)


def _from_start(position: Size, size: Size) -> Size:
    """A position that counts from the end if it is negative."""
    is_negative = vt.smaller(vt.larger(0 - position, 0), 1)
    return position + is_negative * size


def _slice_start(start: Size | None, size: Size) -> Size:
    return 0 if start is None else vt.smaller(vt.larger(_from_start(start, size), 0), size)


@rule(aten.slice.Tensor)
def _slice(site: Site, x: vt.Tensor, dim: int, start: Size | None, _end: Size | None, step: int) -> vt.Tensor:
    size, count = x.shape[dim], site.shape[dim]
    if step == 1 and count == size:
        return x
    # The slice is not empty, so a constant start lies within the tensor, or before it.
    first = start if isinstance(start, int) and start >= 0 else _slice_start(start, size)
    return vt.strided_slice(x, dim, first, count, step)


@rule(aten.select.int)
def _select(_: Site, x: vt.Tensor, dim: int, position: Size) -> vt.Tensor:
    return vt.strided_slice(x, dim, _from_start(position, x.shape[dim]), 1, 1)


@rule(aten.split.Tensor, aten.split_with_sizes.default)
def _split(site: Site, x: vt.Tensor, _sizes: Any, dim: int) -> list[vt.Tensor]:
    parts = []
    start: Size = 0
    for part in traced(site.node):
        size = site.builder.sizes.of(part.shape[dim])
        parts.append(vt.strided_slice(x, dim, start, size, 1))
        start += size
    return parts


@rule(aten.unbind.int)
def _unbind(site: Site, x: vt.Tensor, dim: int) -> list[vt.Tensor]:
    return [vt.strided_slice(x, dim, position, 1, 1) for position in range(len(traced(site.node)))]


def _resized(shape: Shape, dim: int, size: Size) -> Shape:
    shape = list(shape)
    shape[dim] = size
    return shape


@rule(aten.slice_scatter.default)
def _slice_scatter(
    site: Site, base: vt.Tensor, part: vt.Tensor, dim: int, start: Size | None, _end: Size | None, step: int
) -> vt.Tensor:
    part = part.cast(site.element).with_shape(_resized(base.shape, dim, part.shape[dim]))
    return vt.replace_slice(base, part, dim, _slice_start(start, base.shape[dim]), step)


@rule(aten.select_scatter.default)
def _select_scatter(site: Site, base: vt.Tensor, part: vt.Tensor, dim: int, position: Size) -> vt.Tensor:
    part = reshaped(part.cast(site.element), _resized(base.shape, dim, 1))
    return vt.replace_slice(base, part, dim, _from_start(position, base.shape[dim]), 1)


@rule(aten.cat.default)
def _cat(site: Site, parts: list[vt.Tensor], dim: int) -> vt.Tensor:
    shape = site.shape
    # An empty vector may stand among tensors of any rank.
    fitted = [
        x.cast(site.element).with_shape(_resized(shape, dim, x.shape[dim])) for x in parts if 0 not in x.shape
    ]
    return vt.concatenate(fitted, dim)


@rule(aten.as_strided.default)
def _as_strided(site: Site, _x: vt.Tensor, shape: Shape, strides: Shape, _offset: Size | None) -> vt.Tensor:
    builder, base = site.builder, base_of(site.node)
    layout = builder.layout(base)
    offset = builder.sizes.of(site.example.storage_offset() - traced(base).storage_offset())
    room = layout.extent - offset - builder.layout(site.node).extent
    is_within = isinstance(offset, int) and isinstance(room, int) and min(offset, room) >= 0
    owns_all = base.op == "call_function" and builder.sizes.of(traced(base).storage_offset()) == 0
    require(layout.is_dense and (is_within or owns_all), "a view within a dense tensor")
    return vt.as_strided(layout.stored(builder.value(base)), shape, strides, offset)


@rule(aten.as_strided_scatter.default)
def _as_strided_scatter(
    site: Site, base: vt.Tensor, part: vt.Tensor, _shape: Shape, strides: Shape, offset: Size | None
) -> vt.Tensor:
    node = site.node.args[0]
    layout = site.builder.layout(node)
    require(layout.is_dense and site.builder.sizes.of(traced(node).storage_offset()) == 0, "a dense tensor")
    return layout.read(vt.replace_strided(layout.stored(base), part.cast(site.element), strides, offset or 0))


@rule(aten.flip.default)
def _flip(_: Site, x: vt.Tensor, dims: list[int]) -> vt.Tensor:
    return vt.flip(x, dims) if x.rank else x


@rule(aten.repeat.default)
def _repeat(_: Site, x: vt.Tensor, repeats: Shape) -> vt.Tensor:
    return vt.tile(x, repeats)


@rule(aten.diagonal.default)
def _diagonal(_: Site, x: vt.Tensor, offset: int, first: int, second: int) -> vt.Tensor:
    return vt.diagonal(x, offset, first, second)


@rule(aten.diagonal_scatter.default)
def _diagonal_scatter(
    site: Site, base: vt.Tensor, part: vt.Tensor, offset: int, first: int, second: int
) -> vt.Tensor:
    if 0 in part.shape:
        return base
    strides = dense_strides(base.shape)
    others = [
        stride for dim, stride in enumerate(strides) if dim not in (first % base.rank, second % base.rank)
    ]
    start = abs(offset) * strides[second if offset > 0 else first]
    return vt.replace_strided(
        base, part.cast(site.element), [*others, strides[first] + strides[second]], start
    )


def _triangle(side: vt.Triangle, _: Site, x: vt.Tensor, offset: Size) -> vt.Tensor:
    return vt.triangle(x, side, offset)


rule(aten.tril.default)(functools.partial(_triangle, vt.Triangle.LOWER))
rule(aten.triu.default)(functools.partial(_triangle, vt.Triangle.UPPER))


@rule(aten.unfold.default)
def _unfold(_: Site, x: vt.Tensor, dim: int, size: int, step: int) -> vt.Tensor:
    return vt.unfold(x, dim, size, step) if x.rank else x


@rule(aten.unfold_backward.default)
def _unfold_backward(
    _: Site, gradient: vt.Tensor, shape: Shape, dim: int, _size: int, step: int
) -> vt.Tensor:
    return vt.unfold_gradient(gradient, dim % len(shape), shape[dim], step) if shape else gradient


def _sides(amounts: Shape) -> tuple[Shape, Shape]:
    """ATen lists the two sides of each dimension in turn, from the innermost."""
    return amounts[0::2][::-1], amounts[1::2][::-1]


@rule(aten.constant_pad_nd.default)
def _constant_pad(site: Site, x: vt.Tensor, amounts: Shape, value: Operand) -> vt.Tensor:
    return vt.pad(
        x, *_sides(amounts), vt.PadMode.CONSTANT, vt.Tensor() if value == 0 else site.filled(value, [])
    )


def _pad(mode: vt.PadMode, _: Site, x: vt.Tensor, amounts: Shape) -> vt.Tensor:
    return vt.pad(x, *_sides(amounts), mode, vt.Tensor())


def _pad_backward(mode: vt.PadMode, _: Site, gradient: vt.Tensor, _x: vt.Tensor, amounts: Shape) -> vt.Tensor:
    return vt.pad_gradient(gradient, *_sides(amounts), mode)


for _name, _mode in (("reflection", vt.PadMode.REFLECT), ("replication", vt.PadMode.EDGE)):
    for _rank in (1, 2, 3):
        rule(getattr(aten, f"{_name}_pad{_rank}d").default)(functools.partial(_pad, _mode))
        rule(getattr(aten, f"{_name}_pad{_rank}d_backward").default)(functools.partial(_pad_backward, _mode))
