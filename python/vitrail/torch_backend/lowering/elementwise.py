"""Operators that work on each element alone."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from vitrail._native import graph as vt
from vitrail.torch_backend.lowering.rules import ABSENT, Operand, Site, aligned, require, rule, scalar
from vitrail.torch_backend.nodes import ELEMENT_TYPES, traced

aten, prims = torch.ops.aten, torch.ops.prims
Scalar = vt.Scalar
_Function = Callable[..., Scalar]


def pointwise(
    site: Site, function: _Function, *operands: Operand, element: vt.DType | None = None
) -> vt.Tensor:
    """Applies `function` to operands that are promoted to `element`, by default the result's type."""
    element = site.element if element is None else element
    shape = site.shape
    # As in PyTorch's kernels, a number keeps more precision than a 16-bit float has.
    wide = vt.DType.F32 if element in (vt.DType.F16, vt.DType.BF16) else element
    tensors = [aligned(x, shape) for x in operands if isinstance(x, vt.Tensor)]
    has_wide = any(map(site.builder.stays_wide, site.node.all_input_nodes))

    def body(arguments: Sequence[Scalar]) -> Scalar:
        elements = iter(arguments)
        promoted = [
            next(elements)
            .cast(wide if x.rank == 0 or (has_wide and x.element == wide) else element)
            .cast(wide)
            if isinstance(x, vt.Tensor)
            else scalar(x, wide)
            for x in operands
        ]
        return function(*promoted).cast(site.element)

    return vt.elementwise(tensors, body)


def _common_type(site: Site) -> vt.DType:
    examples = fx.map_arg(site.node.args, traced)
    _, dtype = elementwise_dtypes(*examples, type_promotion_kind=ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT)
    return ELEMENT_TYPES[dtype]


def _overloads(packet: Any) -> list[Any]:
    """Those that take tensors and numbers, and no option."""
    names = ["default", "Tensor", "Scalar", "Tensor_Tensor", "Tensor_Scalar", "Scalar_Tensor"]
    overloads = [getattr(packet, name) for name in names if name in packet.overloads()]
    return [op for op in overloads if torch._C._dispatch_has_kernel(op.name()) and not op._schema.is_mutable]


def _rsub(a: Scalar, b: Scalar, alpha: Scalar) -> Scalar:
    return b - a * alpha


def _unless_nan(x: Scalar, otherwise: Scalar) -> Scalar:
    return x.is_nan().select(otherwise, x)


# Operands are promoted to the result's type.
_ARITHMETIC: dict[Any, _Function] = {
    aten.abs: Scalar.abs,
    aten.acos: Scalar.acos,
    aten.acosh: Scalar.acosh,
    aten.add: lambda a, b, alpha: a + b * alpha,
    aten.asin: Scalar.asin,
    aten.asinh: Scalar.asinh,
    aten.atan: Scalar.atan,
    aten.atan2: Scalar.atan2,
    aten.atanh: Scalar.atanh,
    aten.bitwise_and: Scalar.bit_and,
    aten.bitwise_left_shift: Scalar.shift_left,
    aten.bitwise_not: Scalar.bit_not,
    aten.bitwise_or: Scalar.bit_or,
    aten.bitwise_right_shift: Scalar.shift_right,
    aten.bitwise_xor: Scalar.bit_xor,
    aten.ceil: Scalar.ceil,
    aten.clamp_max: Scalar.minimum,
    aten.clamp_min: Scalar.maximum,
    aten.copysign: Scalar.copy_sign,
    aten.cos: Scalar.cos,
    aten.cosh: Scalar.cosh,
    aten.div: lambda a, b: a / b,
    aten.erf: Scalar.erf,
    aten.erfc: Scalar.erfc,
    aten.exp: Scalar.exp,
    aten.exp2: lambda x: Scalar(2).power(x),
    aten.expm1: Scalar.expm1,
    aten.floor: Scalar.floor,
    aten.fmax: lambda a, b: _unless_nan(a, b).maximum(_unless_nan(b, a)),
    aten.fmin: lambda a, b: _unless_nan(a, b).minimum(_unless_nan(b, a)),
    aten.hardswish: Scalar.hard_swish,
    aten.hardtanh: Scalar.clamp,
    aten.leaky_relu: Scalar.leaky_relu,
    aten.log: Scalar.log,
    aten.log10: lambda x: x.log() / Scalar(math.log(10)),
    aten.log1p: Scalar.log1p,
    aten.log2: lambda x: x.log() / Scalar(math.log(2)),
    aten.maximum: Scalar.maximum,
    aten.minimum: Scalar.minimum,
    aten.mish: Scalar.mish,
    aten.mul: lambda a, b: a * b,
    aten.neg: lambda x: -x,
    aten.pow: Scalar.power,
    aten.reciprocal: lambda x: Scalar(1) / x,
    aten.relu: Scalar.relu,
    aten.round: Scalar.round,
    aten.rsqrt: lambda x: Scalar(1) / x.sqrt(),
    aten.rsub: _rsub,
    aten.sigmoid: Scalar.sigmoid,
    aten.sign: lambda x: x.is_nan().select(Scalar(0), x.sign()),
    aten.silu: Scalar.silu,
    aten.sin: Scalar.sin,
    aten.sinh: Scalar.sinh,
    aten.sqrt: Scalar.sqrt,
    aten.sub: lambda a, b, alpha: a - b * alpha,
    aten.tan: Scalar.tan,
    aten.tanh: Scalar.tanh,
    aten.threshold_backward: lambda gradient, x, threshold: x.less_equal(threshold).select(
        Scalar(0), gradient
    ),
    aten.trunc: Scalar.trunc,
}

# The result is boolean, and operands are promoted to their common type.
_PREDICATES: dict[Any, _Function] = {
    aten.eq: Scalar.equal,
    aten.ge: lambda a, b: b.less_equal(a),
    aten.gt: lambda a, b: b.less(a),
    aten.isinf: Scalar.is_inf,
    aten.isnan: Scalar.is_nan,
    aten.le: Scalar.less_equal,
    aten.logical_and: lambda a, b: a.cast(vt.DType.BOOL).both(b.cast(vt.DType.BOOL)),
    aten.logical_not: Scalar.logical_not,
    aten.logical_or: Scalar.logical_or,
    aten.logical_xor: Scalar.logical_xor,
    aten.lt: Scalar.less,
    aten.ne: Scalar.not_equal,
    aten.signbit: Scalar.sign_bit,
}

# An integer divisor of 0 is an error.
_DIVISIONS: dict[Any, _Function] = {
    aten.floor_divide: Scalar.floor_divide,
    aten.fmod: Scalar.remainder,
    aten.remainder: Scalar.modulo,
}


def _arithmetic(site: Site, *operands: Operand) -> vt.Tensor:
    return pointwise(site, _ARITHMETIC[site.node.target.overloadpacket], *operands)


def _predicate(site: Site, *operands: Operand) -> vt.Tensor:
    element, function = _common_type(site), _PREDICATES[site.node.target.overloadpacket]
    return pointwise(
        site, lambda *x: function(*(each.cast(element) for each in x)), *operands, element=element
    )


def _divide(site: Site, function: _Function, dividend: Operand, divisor: Operand) -> vt.Tensor:
    if not site.example.is_floating_point() and not (isinstance(divisor, int) and divisor != 0):
        divisors = divisor if isinstance(divisor, vt.Tensor) else site.filled(divisor, [])
        is_zero = vt.elementwise([divisors], lambda x: x[0].logical_not())
        vt.add_check(is_zero, f"{site.node.name}: integer division by zero")
    return pointwise(site, function, dividend, divisor)


def _division(site: Site, dividend: Operand, divisor: Operand) -> vt.Tensor:
    return _divide(site, _DIVISIONS[site.node.target.overloadpacket], dividend, divisor)


for _table, _rule in ((_ARITHMETIC, _arithmetic), (_PREDICATES, _predicate), (_DIVISIONS, _division)):
    rule(*(op for packet in _table for op in _overloads(packet)))(_rule)


@rule(aten.true_divide.Tensor)
def _true_division(site: Site, a: Operand, b: Operand) -> vt.Tensor:
    """PyTorch adds it after decomposing, when it turns arithmetic on symbolic floats into tensors'."""
    return pointwise(site, _ARITHMETIC[aten.div], a, b)


@rule(aten.div.Tensor_mode)
def _rounded_division(site: Site, a: Operand, b: Operand, mode: str | None) -> vt.Tensor:
    if mode is None:
        return pointwise(site, _ARITHMETIC[aten.div], a, b)
    return _divide(site, Scalar.floor_divide if mode == "floor" else Scalar.quotient, a, b)


@rule(aten.clamp.default, aten.clamp.Tensor)
def _clamp(site: Site, x: vt.Tensor, low: Operand | None, high: Operand | None) -> vt.Tensor:
    for function, bound in ((Scalar.maximum, low), (Scalar.minimum, high)):
        if bound is not None and bound is not ABSENT:
            x = pointwise(site, function, x, bound)
    return x


@rule(aten.gelu.default)
def _gelu(site: Site, x: vt.Tensor, approximate: str) -> vt.Tensor:
    return pointwise(site, _GELU[approximate], x)


_GELU = {"none": Scalar.gelu_erf, "tanh": Scalar.gelu_tanh}


@rule(aten.gelu_backward.default)
def _gelu_backward(site: Site, gradient: vt.Tensor, x: vt.Tensor, approximate: str) -> vt.Tensor:
    return pointwise(site, lambda g, value: vt.derivative(_GELU[approximate], value, g), gradient, x)


@rule(aten.where.self)
def _where(site: Site, condition: vt.Tensor, a: vt.Tensor, b: vt.Tensor) -> vt.Tensor:
    operands = [aligned(x, site.shape) for x in (condition, a.cast(site.element), b.cast(site.element))]
    return vt.elementwise(operands, lambda x: x[0].cast(vt.DType.BOOL).select(x[1], x[2]))


@rule(aten.masked_fill.Scalar, aten.masked_fill.Tensor)
def _masked_fill(site: Site, x: vt.Tensor, mask: vt.Tensor, value: Operand) -> vt.Tensor:
    return _where(site, mask, site.filled(value, []), x)


@rule(
    aten._to_copy.default,
    aten.clone.default,
    aten.lift_fresh_copy.default,
    prims.copy_strided.default,
    prims.convert_element_type.default,
)
def _convert(_: Site, x: vt.Tensor, *_options: Any) -> vt.Tensor:
    return x


@rule(aten.copy.default)
def _copy(site: Site, _target: vt.Tensor, source: Operand, _non_blocking: bool) -> vt.Tensor:
    if isinstance(source, vt.Tensor):
        require(source.rank <= len(site.shape), "a source of no higher rank")
        source = aligned(source, site.shape)
    return site.filled(source)


@rule(aten._assert_async.msg)
def _assert(site: Site, condition: vt.Tensor, message: str) -> None:
    vt.add_check(vt.elementwise([condition], lambda x: x[0].logical_not()), f"{site.node.name}: {message}")
