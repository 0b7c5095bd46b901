"""Sees to it that, with hardware, no product runs digitally without the user's knowing."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils.checkpoint import CheckpointPolicy

from vitrail._native import UserError
from vitrail._native import graph as vt
from vitrail.torch_backend.products import mark_products

_log = logging.getLogger(__package__)

aten = torch.ops.aten
_PRODUCT_NAME = re.compile(
    r"(mm|mv|dot)(_|$)|matmul|conv(olution|_|\dd)|attention|transformer|rnn|lstm|gru|(^|_|tri)linear(_|$)"
)


def _sum_of_products(addend: Tensor, left: Tensor, right: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return torch.addmm(addend, left.transpose(0, 1).flatten(1), right.flatten(0, 1), beta=beta, alpha=alpha)


AS_MATRIX_PRODUCTS: dict[Any, Callable[..., Any]] = {
    aten.addbmm.default: _sum_of_products,
    aten.dot.default: lambda a, b: (a[None] @ b[:, None]).reshape(()),
    aten.vdot.default: lambda a, b: torch.dot(a.conj(), b),
    aten.mv.default: lambda matrix, vector: (matrix @ vector[:, None]).squeeze(1),
}
"""Decompositions of the products that would otherwise become elementwise work and a sum."""


def warn_of_break(module: fx.GraphModule) -> None:
    reason = getattr(module, "compile_subgraph_reason", None)
    if reason is not None and reason.graph_break:
        _log.warning(
            "Vitrail's hardware runs only what Dynamo captures, and the graph breaks at: %s",
            reason.reason.partition("\n")[0],
        )


def prepare(chip: vt.Chip, graph: fx.Graph, weight_positions: Iterable[int]) -> None:
    """Marks the products of a graph for inference, or of a joint one."""
    products = mark_products(graph, weight_positions)
    for node, product in products.items():
        if not product.is_backward:
            # Computed again for the backward pass, it would have other noise.
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    try:
        if products:
            chip.check_layer_patterns(list(dict.fromkeys(each.layer for each in products.values())))
    except UserError as unmatched:  # Another of the model's graphs may have the layer.
        _log.warning("In this graph, %s", unmatched)


def refuse_products(
    module: fx.GraphModule, left_to_pytorch: Iterable[fx.Node], reasons: Mapping[fx.Node, Exception]
) -> None:
    """`reasons` has the nodes whose rules did not take their arguments."""
    found = {
        f"{name} ({reasons[node]})" if node in reasons else name
        for node in left_to_pytorch
        for name in _products_in(module, node)
    }
    if found:
        raise UserError(
            f"the hardware cannot run {', '.join(sorted(found))} here, and PyTorch would compute it "
            "digitally; to allow that, put the code under torch.compiler.disable"
        )


def _products_in(module: fx.GraphModule, node: fx.Node) -> list[str]:
    """Control flow keeps its bodies as attributes."""
    if node.op == "get_attr" and isinstance(body := getattr(module, str(node.target), None), fx.GraphModule):
        return [name for inner in body.graph.nodes for name in _products_in(body, inner)]
    if isinstance(node.target, torch._ops.OperatorBase):
        return [str(node.target)] if _PRODUCT_NAME.search(node.target.__name__.partition(".")[0]) else []
    return []
