"""Tells Dynamo which dynamic sizes to treat as one.

It gives each input its own symbols, such as two for each layer of a key-value cache. With one for all, the
layers share their kernels. Dynamo guards each such equality, and compiles again if it ever fails.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import fx


def equate_sizes(graph: fx.Graph) -> None:
    """Takes a graph of Dynamo's, before its guards are made."""
    first_alike: dict[Any, torch.Tensor] = {}
    for node in graph.find_nodes(op="placeholder"):
        tensor = node.meta.get("example_value")
        if isinstance(tensor, torch.Tensor) and not tensor.is_nested:
            form = tensor.dtype, *((type(size), _present_value(size)) for size in tensor.shape)
            _equate(first_alike.setdefault(form, tensor).shape, tensor.shape)

    # PyTorch's own tracing does not check that there are as many values as keys.
    attention = torch.nn.functional.scaled_dot_product_attention
    for node in graph.find_nodes(op="call_function", target=attention):
        named = dict(zip(("query", "key", "value"), node.args, strict=False)) | node.kwargs
        keys, values = (named[name].meta["example_value"] for name in ("key", "value"))
        _equate([keys.size(-2)], [values.size(-2)])


def _present_value(size: int | torch.SymInt) -> int | None:
    """None if it depends on data."""
    return size if isinstance(size, int) else size.node.hint


def _equate(first: Iterable[int | torch.SymInt], second: Iterable[int | torch.SymInt]) -> None:
    for a, b in zip(first, second, strict=True):
        # Dynamo refuses to make a constant of a size that the user has marked as dynamic.
        are_symbolic = isinstance(a, torch.SymInt) and isinstance(b, torch.SymInt)
        if are_symbolic and _present_value(a) is not None and _present_value(a) == _present_value(b):
            torch._check(bool(a == b))
