"""Works out what a chip must know of each product: its layer, its role and which operand stays in place."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import fx

from vitrail._native import graph as vt
from vitrail.torch_backend.nodes import is_view, module_path, traced

aten = torch.ops.aten

_KEY = "vitrail_product"
# The position of the left operand. The right one follows it.
_MATRIX_PRODUCTS = {aten.mm.default: 0, aten.bmm.default: 0, aten.addmm.default: 1, aten.baddbmm.default: 1}
# The operator library knows the roles and operands of these.
_OTHER_PRODUCTS = {
    aten.convolution.default,
    aten.convolution_backward.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default,
}
_COPIES = {aten._to_copy.default, aten.clone.default}


@dataclass(frozen=True)
class Product:
    layer: str = ""
    is_backward: bool = False
    role: vt.ProductRole = vt.ProductRole.FORWARD
    stationary_left: bool = False
    has_parameter: bool = False
    """Parameters and buffers alone decide what stays in place in it, or in its forward product."""

    @property
    def label(self) -> str:
        return f"{self.layer} backward" if self.is_backward else self.layer


def product_of(node: fx.Node) -> Product | None:
    """What `mark_products` has found, if the node is a product. Copies of the node keep it."""
    product: Product | None = node.meta.get(_KEY)
    return product


def mark_products(graph: fx.Graph, weight_positions: Iterable[int]) -> dict[fx.Node, Product]:
    """Takes a graph for inference, or a joint one, and the positions of its parameters and buffers."""
    inputs = list(graph.find_nodes(op="placeholder"))
    tangents = [node for node in inputs if str(node.target).startswith("tangents")]
    gradients = _descendants(graph, tangents)
    weights = {inputs[position] for position in weight_positions}
    varying = _descendants(graph, (node for node in inputs if node not in weights))

    # Autograd gives a gradient's nodes the sequence number of the operation that they differentiate.
    stationary: set[tuple[int | None, fx.Node]] = set()
    # A later product that has no gradient repeats that number, so the first one counts.
    with_parameter: dict[int | None, bool] = {}
    products: dict[fx.Node, Product] = {}
    for node in graph.nodes:
        if node.target in _OTHER_PRODUCTS:
            products[node] = Product(_layer_of(node), node in gradients)
        elif (first := _MATRIX_PRODUCTS.get(node.target)) is not None:
            left, right = node.args[first : first + 2]
            is_backward = left in gradients or right in gradients
            stays_left = left not in gradients if is_backward else left not in varying and right in varying
            stays = left if stays_left else right
            number = node.meta.get("seq_nr")
            operand = (number, _origin_of(stays))
            has_parameter = with_parameter.get(number, False) if is_backward else stays not in varying
            if not is_backward:
                with_parameter.setdefault(number, has_parameter)
                stationary.add(operand)
                role = vt.ProductRole.FORWARD
            elif stays not in varying or operand in stationary:
                role = vt.ProductRole.INPUT_GRADIENT
            else:
                role = vt.ProductRole.WEIGHT_GRADIENT
            products[node] = Product(_layer_of(node), is_backward, role, stays_left, has_parameter)
    for node, product in products.items():
        node.meta[_KEY] = product
    return products


def _descendants(graph: fx.Graph, sources: Iterable[fx.Node]) -> set[fx.Node]:
    """The tensors among `sources`, and those whose elements depend on them. A size passes nothing on."""
    given = set(sources)
    found: set[fx.Node] = set()
    for node in graph.nodes:
        is_reached = node in given or not found.isdisjoint(node.all_input_nodes)
        if is_reached and isinstance(traced(node), torch.Tensor | list | tuple):
            found.add(node)
    return found


def _origin_of(node: fx.Node) -> fx.Node:
    while is_view(node) or node.target in _COPIES:
        node = node.args[0]
    return node


def _layer_of(node: fx.Node) -> str:
    """As `named_modules` spells it. What lies in no submodule is "model"."""
    _root, _, path = re.sub(r"\['?(\w+)'?\]", r".\1", module_path(node).partition("]")[2]).partition(".")
    return path.replace("_modules.", "") or "model"
