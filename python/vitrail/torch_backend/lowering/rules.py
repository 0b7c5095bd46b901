"""How a rule is registered and applied.

A rule takes a `Site` and then all of its operator's arguments in order, with the defaults filled in. It
returns a tensor or a sequence of them, which are then given the types and shapes that PyTorch traced. So a
rule need not cast its results, or add and drop their dimensions of size 1.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import torch
from torch import fx

from vitrail._native import graph as vt
from vitrail.torch_backend.layout import Layout, dense_strides
from vitrail.torch_backend.nodes import ELEMENT_TYPES, traced
from vitrail.torch_backend.sizes import Shape, Sizes

ABSENT = vt.Tensor()
"""What a rule gets for an optional tensor that is None."""

Operand = vt.Tensor | vt.Index | int | float
"""A tensor or a number. A symbolic float comes as a tensor."""

RULES: dict[Any, Callable[..., Any]] = {}

_Rule = TypeVar("_Rule", bound=Callable[..., Any])


class UnsupportedError(Exception):
    """A rule does not take these arguments, so PyTorch must run the node."""


class Builder(Protocol):
    graph: vt.Graph
    sizes: Sizes

    def value(self, node: fx.Node) -> Any: ...
    def layout(self, node: fx.Node) -> Layout: ...
    def stays_wide(self, node: fx.Node) -> bool: ...
    def random_stream(self) -> tuple[vt.Tensor, int]: ...


class Site:
    """The node that a rule lowers. Its type and shape are those of its first result."""

    def __init__(self, builder: Builder, node: fx.Node) -> None:
        self.builder = builder
        self.node = node

    @property
    def example(self) -> torch.Tensor:
        value = traced(self.node)
        return value if isinstance(value, torch.Tensor) else next(each for each in value if each is not None)

    @property
    def element(self) -> vt.DType:
        return ELEMENT_TYPES[self.example.dtype]

    @property
    def shape(self) -> Shape:
        return self.builder.sizes.each(self.example.shape)

    def filled(
        self, value: Operand, shape: Shape | None = None, element: vt.DType | None = None
    ) -> vt.Tensor:
        """A tensor with one value throughout, by default like the result."""
        shape, element = self.shape if shape is None else shape, self.element if element is None else element
        if isinstance(value, vt.Tensor):
            return vt.broadcast_to(value.cast(element), shape)
        return vt.full(self.builder.graph, shape, scalar(value, element))


def rule(*operators: Any) -> Callable[[_Rule], _Rule]:
    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(operators, function))
        return function

    return register


def require(condition: object, what: str) -> None:
    if not condition:
        raise UnsupportedError(f"the rule needs {what}")


def scalar(number: vt.Index | int | float, element: vt.DType) -> vt.Scalar:
    if isinstance(number, float):
        return vt.Scalar.constant(number, vt.DType.F64).cast(element)
    if isinstance(number, vt.Index):
        return vt.Scalar.index(number).cast(element)
    require(-(2**63) <= number < 2**63, "integers of 64 bits")
    return vt.Scalar.integer(int(number), vt.DType.I64).cast(element)


def reshaped(x: vt.Tensor, shape: Shape) -> vt.Tensor:
    """Also where only PyTorch's guards show that the counts of elements agree."""
    own = x.shape
    if own == shape:
        return x
    if math.prod(own) == math.prod(shape):
        return vt.reshape(x, shape)
    return vt.as_strided(x, shape, dense_strides(shape), 0)


def aligned(x: vt.Tensor, shape: Shape) -> vt.Tensor:
    """`x`, which broadcasts to `shape`, with its sizes written as they are there."""
    own = x.shape
    return x.with_shape(
        [1 if size == 1 else other for size, other in zip(own, shape[len(shape) - len(own) :], strict=True)]
    )


def lower(builder: Builder, node: fx.Node) -> Any:
    example = traced(node)
    site = Site(builder, node)
    if isinstance(example, torch.Tensor) and 0 in site.shape:
        return site.filled(0)
    arguments = _arguments(builder, node)
    try:
        result = RULES[node.target](site, *arguments)
    except TypeError as error:
        if not any(isinstance(traced(each), torch.SymInt | torch.SymFloat) for each in node.all_input_nodes):
            raise
        raise UnsupportedError("the rule needs a constant where there is a symbol") from error
    wide = builder.stays_wide(node)
    if example is None or isinstance(example, torch.Tensor):
        return _as_traced(builder, result, example, wide)
    return [_as_traced(builder, x, each, wide) for x, each in zip(result, example, strict=True)]


def _as_traced(builder: Builder, x: vt.Tensor, example: torch.Tensor | None, wide: bool) -> vt.Tensor | None:
    if example is None:
        return None
    shape, element = builder.sizes.each(example.shape), vt.DType.F32 if wide else ELEMENT_TYPES[example.dtype]
    if not x or 0 in shape:
        return vt.full(builder.graph, shape, scalar(0, element))
    own = x.shape
    if own != shape:
        kept = [size for size in shape if size != 1]
        x = reshaped(x, [size for size in own if size != 1])
        if x.rank == len(kept) and all(
            a == b or vt.Index in (type(a), type(b)) for a, b in zip(x.shape, kept, strict=True)
        ):
            x = x.with_shape(kept)
        x = vt.reshape(x, shape)
    return x.cast(element)


@functools.cache
def _parameters(operator: Any) -> list[tuple[str, Any, bool]]:
    """The name and default of each, and whether it is or holds tensors."""
    return [
        (each.name, each.default_value, "Tensor" in str(each.type)) for each in operator._schema.arguments
    ]


def _arguments(builder: Builder, node: fx.Node) -> list[Any]:
    def convert(value: Any, is_tensor: bool) -> Any:
        if isinstance(value, fx.Node):
            value = builder.value(value)
        elif isinstance(value, Sequence) and not isinstance(value, str):
            return [convert(each, is_tensor) for each in value]
        return ABSENT if value is None and is_tensor else value

    given = node.args
    return [
        convert(given[position] if position < len(given) else node.kwargs.get(name, default), is_tensor)
        for position, (name, default, is_tensor) in enumerate(_parameters(node.target))
    ]
