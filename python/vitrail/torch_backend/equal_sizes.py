"""Tells Dynamo which dynamic sizes to treat as one.

It gives each input its own symbols, such as two for each layer of a key-value cache. With one for all, the
layers share their kernels. Dynamo guards each such equality, and compiles again if it ever fails.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import guard_int


def equate_sizes(graph: fx.Graph) -> None:
    """Takes a graph of Dynamo's, before its guards are made."""
    first_alike: dict[Any, torch.Tensor] = {}
    for node in graph.find_nodes(op="placeholder"):
        tensor = node.meta.get("example_value")
        if isinstance(tensor, torch.Tensor) and not tensor.is_nested:
            form = tensor.dtype, *((type(size), _present_value(size)) for size in tensor.shape)
            _equate(first_alike.setdefault(form, tensor).shape, tensor.shape)

    # PyTorch's own tracing does not check that there are as many values as keys.
    for _, (_queries, keys, values) in _attentions(graph):
        _equate([keys.size(-2)], [values.size(-2)])


def fix_grouped_heads(graph: fx.Graph) -> None:
    """Makes constants of grouped attention's head counts, since a program must know the size of a group."""
    for node, operands in _attentions(graph):
        if node.kwargs.get("enable_gqa"):
            for operand in operands:
                guard_int(operand.size(-3))


def _attentions(graph: fx.Graph) -> Iterator[tuple[fx.Node, list[torch.Tensor]]]:
    """Each call of fused attention, with its queries, keys and values."""
    names = ("query", "key", "value")
    for node in graph.find_nodes(op="call_function", target=torch.nn.functional.scaled_dot_product_attention):
        named = dict(zip(names, node.args, strict=False)) | node.kwargs
        yield node, [named[name].meta["example_value"] for name in names]


def _present_value(size: int | torch.SymInt) -> int | None:
    """None if it depends on data."""
    return size if isinstance(size, int) else size.node.hint


def _equate(first: Iterable[int | torch.SymInt], second: Iterable[int | torch.SymInt]) -> None:
    for a, b in zip(first, second, strict=True):
        # Dynamo refuses to make a constant of a size that the user has marked as dynamic.
        are_symbolic = isinstance(a, torch.SymInt) and isinstance(b, torch.SymInt)
        if are_symbolic and _present_value(a) is not None and _present_value(a) == _present_value(b):
            torch._check(bool(a == b))
