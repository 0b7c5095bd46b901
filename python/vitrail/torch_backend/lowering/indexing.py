"""Gathers and scatters. An index out of range fails the run."""

import math
from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.elementwise import pointwise
from vitrail.torch_backend.lowering.reductions import at_least_1d
from vitrail.torch_backend.lowering.rules import Operand, Site, require, reshaped, rule, scalar
from vitrail.torch_backend.sizes import Size

aten = torch.ops.aten
FROM_ZERO, WRAPPING = vt.IndexRange.FROM_ZERO, vt.IndexRange.WRAPPING

_COMBINERS = {
    "add": vt.Op.ADD,
    "amax": vt.Op.MAX,
    "amin": vt.Op.MIN,
    "mean": vt.Op.ADD,
    "multiply": vt.Op.MULTIPLY,
    "prod": vt.Op.MULTIPLY,
    "sum": vt.Op.ADD,
}


def _is_mask(indices: vt.Tensor) -> bool:
    return bool(indices) and indices.element in (vt.DType.BOOL, vt.DType.U8)


@rule(aten.embedding.default)
def _embedding(_: Site, table: vt.Tensor, indices: vt.Tensor, *_options: Any) -> vt.Tensor:
    return vt.gather(table, indices, 0, FROM_ZERO)


@rule(aten.embedding_dense_backward.default)
def _embedding_backward(
    site: Site, gradient: vt.Tensor, indices: vt.Tensor, _count: Size, padding: Size, scale_by_frequency: bool
) -> vt.Tensor:
    wide = vt.arithmetic_type(site.element)
    if padding != -1:
        skipped = scalar(padding, indices.element)
        indices = vt.elementwise([indices], lambda x: x[0].equal(skipped).select(vt.Scalar(-1), x[0]))

    def add_rows(base: vt.Tensor, rows: vt.Tensor) -> vt.Tensor:
        return vt.scatter(base, indices, rows, 0, vt.Op.ADD, vt.IndexRange.UNCHECKED)

    total = add_rows(site.filled(0, element=wide), gradient.cast(wide))
    if not scale_by_frequency:
        return total
    counts = add_rows(site.filled(0, [site.shape[0], 1], wide), site.filled(1, [], wide))
    return pointwise(site, lambda x, count: x / count.maximum(vt.Scalar(1)), total, counts, element=wide)


@rule(aten.index_select.default)
def _index_select(_: Site, x: vt.Tensor, dim: int, indices: vt.Tensor) -> vt.Tensor:
    return vt.gather(at_least_1d(x), indices, dim, FROM_ZERO)


@rule(aten.gather.default)
def _gather(_: Site, x: vt.Tensor, dim: int, indices: vt.Tensor, _sparse: bool) -> vt.Tensor:
    return vt.gather_elements(at_least_1d(x), at_least_1d(indices), dim, FROM_ZERO)


@rule(aten.index.Tensor)
def _index(_: Site, x: vt.Tensor, indices: list[vt.Tensor]) -> vt.Tensor:
    require(not any(map(_is_mask, indices)), "integer indices")
    return vt.gather_indexed(x, indices, WRAPPING)


@rule(aten.index_put.default)
def _index_put(
    site: Site, x: vt.Tensor, indices: list[vt.Tensor], values: vt.Tensor, accumulate: bool
) -> vt.Tensor:
    values = values.cast(site.element)
    if not any(map(_is_mask, indices)):
        return vt.scatter_indexed(x, indices, values, vt.Op.ADD if accumulate else None, WRAPPING)
    *whole, mask = indices
    require(not any(whole) and math.prod(values.shape) == 1, "integer indices, or one mask and one value")
    mask = reshaped(mask, mask.shape + [1] * (x.rank - len(whole) - mask.rank))

    def put(chosen: vt.Scalar, old: vt.Scalar, new: vt.Scalar) -> vt.Scalar:
        return chosen.cast(vt.DType.BOOL).select(old + new if accumulate else new, old)

    return pointwise(site, put, mask, x, reshaped(values, []))


@rule(aten.scatter.src, aten.scatter.value, aten.scatter.reduce, aten.scatter.value_reduce)
def _scatter(
    site: Site, x: vt.Tensor, dim: int, indices: vt.Tensor, source: Operand, reduce: str | None = None
) -> vt.Tensor:
    if 0 in indices.shape:
        return x
    indices = at_least_1d(indices)
    updates = (
        source
        if isinstance(source, vt.Tensor) and source.rank
        else site.filled(source, indices.shape, x.element)
    )
    combine = None if reduce is None else _COMBINERS[reduce]
    return vt.scatter_elements(at_least_1d(x), indices, updates, dim, combine, FROM_ZERO)


@rule(aten.scatter_add.default)
def _scatter_add(site: Site, x: vt.Tensor, dim: int, indices: vt.Tensor, source: vt.Tensor) -> vt.Tensor:
    return _scatter(site, x, dim, indices, source, "add")


@rule(aten.scatter_reduce.two)
def _scatter_reduce(
    site: Site, x: vt.Tensor, dim: int, indices: vt.Tensor, source: vt.Tensor, reduce: str, include_self: bool
) -> vt.Tensor:
    if not include_self:
        # An extreme may start from any of its own terms.
        x = _scatter(site, x, dim, indices, {"sum": 0, "mean": 0, "prod": 1}.get(reduce, source))
    total = _scatter(site, x, dim, indices, source, reduce)
    if reduce != "mean":
        return total
    counts = _scatter(site, site.filled(include_self, element=vt.DType.I64), dim, indices, 1, "add")
    divide = vt.Scalar.__truediv__ if site.example.is_floating_point() else vt.Scalar.floor_divide
    operands = (reshaped(each, site.shape) for each in (total, counts))
    return pointwise(site, lambda value, count: divide(value, count.maximum(vt.Scalar(1))), *operands)
