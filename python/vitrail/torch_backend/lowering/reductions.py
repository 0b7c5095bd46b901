"""Reductions, running reductions and sorts."""

import functools
import math
from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.rules import RULES, Site, reshaped, rule
from vitrail.torch_backend.sizes import Size

aten = torch.ops.aten
Reduction = vt.Reduction
_Dims = list[int] | int | None


def at_least_1d(x: vt.Tensor) -> vt.Tensor:
    """ATen lets a tensor with no dimensions be addressed as if it had one."""
    return x if x.rank else vt.reshape(x, [1])


def _dimensions(x: vt.Tensor, dims: _Dims) -> list[int]:
    """An empty list means all of them."""
    listed = [dims] if isinstance(dims, int) else dims
    return sorted(dim % x.rank for dim in listed) if listed and x.rank else list(range(x.rank))


def _reduce(kind: Reduction, site: Site, x: vt.Tensor, dims: _Dims = None, *_: Any) -> vt.Tensor:
    return vt.reduce(x.cast(site.element), kind, _dimensions(x, dims))


def _reduce_all(kind: Reduction, site: Site, x: vt.Tensor, *_: Any) -> vt.Tensor:
    return _reduce(kind, site, x)


def _test(kind: Reduction, _: Site, x: vt.Tensor, dims: _Dims = None, _keep: bool = False) -> vt.Tensor:
    return vt.reduce(x, kind, [] if dims == [] else _dimensions(x, dims))


def _position(kind: Reduction, _: Site, x: vt.Tensor, dim: int | None, _keep: bool) -> vt.Tensor:
    if dim is None or x.rank == 0:
        x, dim = reshaped(x, [math.prod(x.shape)]), 0
    return vt.arg_extreme(x, kind, dim)


def _extreme(kind: Reduction, site: Site, x: vt.Tensor, dim: int, keep: bool) -> list[vt.Tensor]:
    return [_reduce(kind, site, x, dim), _position(kind, site, x, dim, keep)]


def _cumulative(kind: Reduction, site: Site, x: vt.Tensor, dim: int, _dtype: Any) -> vt.Tensor:
    return vt.cumulative(at_least_1d(x.cast(site.element)), kind, dim)


RULES.update(
    (operator, functools.partial(function, kind))
    for operator, function, kind in (
        (aten.all.default, _test, Reduction.ALL),
        (aten.all.dim, _test, Reduction.ALL),
        (aten.amax.default, _reduce, Reduction.MAX),
        (aten.amin.default, _reduce, Reduction.MIN),
        (aten.any.default, _test, Reduction.ANY),
        (aten.any.dim, _test, Reduction.ANY),
        (aten.any.dims, _test, Reduction.ANY),
        (aten.argmax.default, _position, Reduction.MAX),
        (aten.argmin.default, _position, Reduction.MIN),
        (aten.cumprod.default, _cumulative, Reduction.PRODUCT),
        (aten.cumsum.default, _cumulative, Reduction.SUM),
        (aten.logsumexp.default, _reduce, Reduction.LOG_SUM_EXP),
        (aten.max.default, _reduce_all, Reduction.MAX),
        (aten.max.dim, _extreme, Reduction.MAX),
        (aten.mean.default, _reduce_all, Reduction.MEAN),
        (aten.mean.dim, _reduce, Reduction.MEAN),
        (aten.min.default, _reduce_all, Reduction.MIN),
        (aten.min.dim, _extreme, Reduction.MIN),
        (aten.prod.default, _reduce_all, Reduction.PRODUCT),
        (aten.prod.dim_int, _reduce, Reduction.PRODUCT),
        (aten.sum.default, _reduce_all, Reduction.SUM),
        (aten.sum.dim_IntList, _reduce, Reduction.SUM),
    )
)


@rule(aten.var.correction)
def _variance(_: Site, x: vt.Tensor, dims: _Dims, correction: float | None, _keep: bool) -> vt.Tensor:
    return vt.variance(x, _dimensions(x, dims), 1 if correction is None else correction)


@rule(aten.var_mean.correction)
def _moments(site: Site, x: vt.Tensor, dims: _Dims, correction: float | None, keep: bool) -> list[vt.Tensor]:
    return [_variance(site, x, dims, correction, keep), _reduce(Reduction.MEAN, site, x, dims)]


@rule(aten.linalg_vector_norm.default)
def _norm(site: Site, x: vt.Tensor, order: float, dims: _Dims, *_: Any) -> vt.Tensor:
    return vt.vector_norm(x.cast(site.element), _dimensions(x, dims), order)


@rule(aten.sort.default)
def _sort(_: Site, x: vt.Tensor, dim: int, descending: bool) -> list[vt.Tensor]:
    result = vt.sort(at_least_1d(x), dim, descending)
    return [result.values, result.indices]


@rule(aten.sort.stable)
def _stable_sort(
    site: Site, x: vt.Tensor, _stable: bool | None, dim: int, descending: bool
) -> list[vt.Tensor]:
    return _sort(site, x, dim, descending)


@rule(aten.topk.default)
def _top_k(_: Site, x: vt.Tensor, count: Size, dim: int, largest: bool, _sorted: bool) -> list[vt.Tensor]:
    result = vt.top_k(at_least_1d(x), dim, count if x.rank else 1, largest)
    return [result.values, result.indices]
