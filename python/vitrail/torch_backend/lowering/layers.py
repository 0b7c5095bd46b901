"""Matrix products, attention, norms and losses."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.elementwise import pointwise
from vitrail.torch_backend.lowering.reductions import at_least_1d
from vitrail.torch_backend.lowering.rules import ABSENT, RULES, Operand, Site, require, rule
from vitrail.torch_backend.products import Product, product_of
from vitrail.torch_backend.sizes import Shape

aten = torch.ops.aten


@rule(aten.mm.default, aten.bmm.default)
def _product(site: Site, left: vt.Tensor, right: vt.Tensor, bias: vt.Tensor = ABSENT) -> vt.Tensor:
    *batch, _rows, depth = left.shape
    right = right.with_shape([*batch, depth, right.shape[-1]])
    product = product_of(site.node) or Product()
    return vt.matmul(left, right, bias, product.role, product.stationary_left, product.has_parameter)


@rule(aten.addmm.default, aten.baddbmm.default)
def _added_product(
    site: Site, addend: vt.Tensor, left: vt.Tensor, right: vt.Tensor, beta: Operand, alpha: Operand
) -> vt.Tensor:
    if alpha == 1 and beta == 1 and addend.shape == right.shape[-1:]:
        return _product(site, left, right, addend)
    product = _product(site, left, right)
    # With a beta of 0, a NaN in the addend is ignored.
    operands = (product, alpha, 0 if beta == 0 else addend, beta)
    return pointwise(site, lambda x, a, y, b: x * a + y * b, *operands, element=product.element)


def _swap_heads(x: vt.Tensor) -> vt.Tensor:
    """Between ATen's [batch, head, position, feature] and the library's [batch, position, head, feature]."""
    return vt.transpose(x, [0, 2, 1, 3])


def _attention_settings(
    site: Site, dropout: float, causal: bool, scale: float | None
) -> vt.AttentionSettings:
    require(dropout == 0, "no dropout")
    settings = vt.AttentionSettings()
    settings.causal, settings.first_query_position = causal, 0
    if scale is not None:
        settings.scale = scale
    if site.element == vt.DType.BF16:
        settings.product_type = site.element
    return settings


@rule(aten._scaled_dot_product_flash_attention_for_cpu.default)
def _attention(
    site: Site,
    queries: vt.Tensor,
    keys: vt.Tensor,
    values: vt.Tensor,
    dropout: float,
    causal: bool,
    mask: vt.Tensor,
    scale: float | None,
) -> list[vt.Tensor]:
    settings = _attention_settings(site, dropout, causal, scale)
    result = vt.attention(_swap_heads(queries), _swap_heads(keys), _swap_heads(values), settings, mask)
    return [_swap_heads(result.output), result.log_sums]


@rule(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def _attention_backward(site: Site, *arguments: Any) -> list[vt.Tensor]:
    gradient, queries, keys, values, output = map(_swap_heads, arguments[:5])
    log_sums, dropout, causal, mask, scale = arguments[5:]
    settings = _attention_settings(site, dropout, causal, scale)
    result = vt.attention_gradients(
        gradient, queries, keys, values, vt.Attended(output, log_sums), settings, mask
    )
    return [_swap_heads(x) for x in (result.queries, result.keys, result.values)]


def _softmax(function: Callable[..., vt.Tensor], site: Site, x: vt.Tensor, dim: int, _: Any) -> vt.Tensor:
    return function(at_least_1d(x.cast(site.element)), dim)


def _softmax_backward(
    function: Callable[..., vt.Tensor], _: Site, gradient: vt.Tensor, result: vt.Tensor, dim: int, _dtype: Any
) -> vt.Tensor:
    return function(at_least_1d(gradient), at_least_1d(result), dim)


RULES.update(
    {
        aten._softmax.default: functools.partial(_softmax, vt.softmax),
        aten._log_softmax.default: functools.partial(_softmax, vt.log_softmax),
        aten._safe_softmax.default: functools.partial(_softmax, vt.safe_softmax),
        aten._softmax_backward_data.default: functools.partial(_softmax_backward, vt.softmax_gradient),
        aten._log_softmax_backward_data.default: functools.partial(
            _softmax_backward, vt.log_softmax_gradient
        ),
    }
)


def _last_dimensions(x: vt.Tensor, shape: Shape) -> list[int]:
    return list(range(x.rank - len(shape), x.rank))


def _with_statistics(result: vt.Normalized) -> list[vt.Tensor]:
    return [result.output, result.mean, result.inverse_deviation]


@rule(aten.native_layer_norm.default)
def _layer_norm(
    _: Site, x: vt.Tensor, shape: Shape, gain: vt.Tensor, bias: vt.Tensor, epsilon: float
) -> list[vt.Tensor]:
    return _with_statistics(vt.normalize(x, _last_dimensions(x, shape), gain, bias, epsilon))


@rule(aten.native_layer_norm_backward.default)
def _layer_norm_backward(
    site: Site,
    gradient: vt.Tensor,
    x: vt.Tensor,
    shape: Shape,
    mean: vt.Tensor,
    inverse_deviation: vt.Tensor,
    gain: vt.Tensor,
    *_: Any,
) -> list[vt.Tensor]:
    gain = gain or site.filled(1, shape)
    result = vt.normalize_gradients(gradient, x, _last_dimensions(x, shape), gain, mean, inverse_deviation)
    return [result.input, result.gain, result.bias]


@rule(aten.native_group_norm.default)
def _group_norm(_: Site, x: vt.Tensor, gain: vt.Tensor, bias: vt.Tensor, *numbers: Any) -> list[vt.Tensor]:
    *_sizes, groups, epsilon = numbers
    return _with_statistics(vt.group_norm(x, groups, gain, bias, epsilon))


@rule(aten._native_batch_norm_legit_no_training.default)
def _batch_norm(
    _: Site,
    x: vt.Tensor,
    gain: vt.Tensor,
    bias: vt.Tensor,
    mean: vt.Tensor,
    variance: vt.Tensor,
    _momentum: float,
    epsilon: float,
) -> list[vt.Tensor]:
    return [vt.batch_norm(x, gain, bias, mean, variance, epsilon), ABSENT, ABSENT]


@rule(aten.nll_loss_forward.default, aten.nll_loss2d_forward.default)
def _likelihood(
    _: Site, x: vt.Tensor, targets: vt.Tensor, weights: vt.Tensor, reduction: int, ignored: int
) -> list[vt.Tensor]:
    kind = (vt.LossReduction.NONE, vt.LossReduction.MEAN, vt.LossReduction.SUM)[reduction]
    targets = vt.reshape(targets, []) if x.rank == 1 else targets
    result = vt.negative_log_likelihood(x, targets, weights, vt.LikelihoodSettings(kind, ignored))
    return [result.loss, result.total_weight]
