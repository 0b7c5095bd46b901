"""Operators that make tensors from numbers, random ones included."""

from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.rules import Operand, Site, require, rule, scalar
from vitrail.torch_backend.sizes import Size

aten = torch.ops.aten


@rule(
    aten._efficientzerotensor.default,
    aten.empty.memory_format,
    aten.empty_like.default,
    aten.empty_permuted.default,
    aten.empty_strided.default,
    aten.new_empty_strided.default,
    aten.zeros.default,
    aten.zeros_like.default,
)
def _zeros(site: Site, *_: Any) -> vt.Tensor:
    return site.filled(0)


@rule(aten.full.default, aten.full_like.default, aten.fill.Scalar)
def _full(site: Site, _like: Any, value: Operand, *_: Any) -> vt.Tensor:
    return site.filled(value)


@rule(aten.scalar_tensor.default)
def _scalar_tensor(site: Site, value: Operand, *_: Any) -> vt.Tensor:
    return site.filled(value)


@rule(aten.arange.start_step)
def _arange(site: Site, start: Size | float, _end: Any, step: Size | float, *_: Any) -> vt.Tensor:
    element = vt.DType.F64 if site.example.is_floating_point() else vt.DType.I64
    return vt.iota(site.builder.graph, site.shape[0], element, scalar(start, element), scalar(step, element))


@rule(aten.native_dropout.default)
def _dropout(site: Site, x: vt.Tensor, probability: float, train: bool | None) -> list[vt.Tensor]:
    if train is False:
        return [x, site.filled(True)]
    dropped = vt.dropout(x, probability, *site.builder.random_stream())
    return [dropped.output, dropped.kept]


@rule(aten.bernoulli.p)
def _bernoulli(site: Site, x: vt.Tensor, probability: float, generator: object) -> vt.Tensor:
    require(generator is None, "the default generator")
    return vt.dropout(x.cast(vt.DType.F32), 1 - probability, *site.builder.random_stream()).kept


@rule(aten.rand.default, aten.rand_like.default)
def _uniform(site: Site, *_: Any) -> vt.Tensor:
    require(site.element == vt.DType.F32, "float32")
    return vt.random_uniform(*site.builder.random_stream(), site.shape)


@rule(aten.randn.default, aten.randn_like.default)
def _normal(site: Site, *_: Any) -> vt.Tensor:
    require(site.element != vt.DType.F64, "at most float32's precision")
    return vt.random_normal(*site.builder.random_stream(), site.shape)
