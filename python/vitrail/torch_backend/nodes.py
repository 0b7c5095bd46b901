"""What the nodes of an ATen graph are."""

import operator
from typing import Any

import torch
from torch import fx

from vitrail._native import graph as vt

ELEMENT_TYPES = {
    torch.float64: vt.DType.F64,
    torch.float32: vt.DType.F32,
    torch.float16: vt.DType.F16,
    torch.bfloat16: vt.DType.BF16,
    torch.int64: vt.DType.I64,
    torch.int32: vt.DType.I32,
    torch.int16: vt.DType.I16,
    torch.int8: vt.DType.I8,
    torch.uint8: vt.DType.U8,
    torch.bool: vt.DType.BOOL,
}
NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)


def traced(node: fx.Node) -> Any:
    """The fake tensor or symbolic number that stood for the node's value, or a sequence of them."""
    return node.meta.get("val")


def is_plain(value: Any) -> bool:
    """Whether programs can hold a traced value."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, torch.Tensor):
        return (
            value.dtype in ELEMENT_TYPES
            and value.device.type == "cpu"
            and value.layout == torch.strided
            and not value.is_neg()
        )
    return value is None or isinstance(value, NUMBERS)


def is_static(tensor: torch.Tensor) -> bool:
    strides = tensor.stride() if tensor.layout == torch.strided else ()
    return all(isinstance(size, int) for size in (*tensor.shape, *strides))


def operator_of(node: fx.Node) -> Any:
    """The target of a call, or of the call whose result it picks."""
    return operator_of(node.args[0]) if node.target is operator.getitem else node.target


def is_view(node: fx.Node) -> bool:
    target = operator_of(node)
    return getattr(target, "is_view", False) or target is torch.ops.aten._unsafe_view.default


def base_of(node: fx.Node) -> fx.Node:
    """The node that owns this one's memory."""
    while is_view(node):
        node = node.args[0]
    return node


def is_mutation(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target._schema.is_mutable)


def has_effect(node: fx.Node) -> bool:
    """Whether its order among other such nodes matters."""
    return bool(node.is_impure()) or isinstance(node.target, torch._ops.HigherOrderOperator)


def mutated_inputs(graph: fx.Graph) -> set[fx.Node]:
    return {base_of(node.args[0]) for node in graph.nodes if is_mutation(node)}


def module_path(node: fx.Node) -> str:
    """Dynamo's expression for the innermost module that the node comes from, or nothing."""
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    return str(next(reversed(modules.values()))[0]) if modules else ""


def label_of(node: fx.Node) -> str:
    """Its name, and the module that it comes from."""
    path = module_path(node)
    if not path:
        return str(node.name)
    return f"{path.partition('.')[2] or path}: {node.name}"
