"""Divides a training graph into its forward and backward parts."""

from typing import Any

import torch
from torch import fx
from torch._functorch.partitioners import min_cut_rematerialization_partition

from vitrail.torch_backend.nodes import is_plain, traced

aten = torch.ops.aten
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def partition(joint: fx.GraphModule, inputs: Any, **settings: Any) -> tuple[fx.GraphModule, fx.GraphModule]:
    """PyTorch's cut. The images that cross it keep their channels last, as both programs want them."""
    forward, backward = min_cut_rematerialization_partition(joint, inputs, **settings)
    convolutions = joint.graph.find_nodes(op="call_function", target=aten.convolution.default)
    image_shapes = {_shape_of(node) for each in convolutions for node in (each, each.args[0])}
    received = {node.name: node for node in backward.graph.find_nodes(op="placeholder")}

    output = forward.graph.output_node()
    results = list(output.args[0])
    for position, node in enumerate(results):
        is_saved = position >= settings["num_fwd_outputs"] and node.op == "call_function"
        if is_saved and node.name in received and _shape_of(node) in image_shapes - {None}:
            with forward.graph.inserting_before(output):
                results[position] = _relaid(node, _CHANNELS_LAST[traced(node).dim()])
            _receive_as(received[node.name], traced(results[position]))
    output.args = (tuple(results),)
    forward.recompile()
    backward.recompile()
    return forward, backward


def _shape_of(node: fx.Node) -> str | None:
    """Of a contiguous image. It is text, since comparing symbolic sizes would add guards."""
    x = traced(node)
    is_image = isinstance(x, torch.Tensor) and is_plain(x) and x.dim() in _CHANNELS_LAST
    return str(x.shape) if is_image and torch._prims_common.is_contiguous_or_false(x) else None


def _relaid(node: fx.Node, layout: torch.memory_format) -> fx.Node:
    copy = node.graph.call_function(aten.clone.default, (node,), {"memory_format": layout})
    copy.meta["val"] = traced(node).clone(memory_format=layout)
    return copy


def _receive_as(placeholder: fx.Node, example: torch.Tensor) -> None:
    """Its readers get a copy with the strides that they were traced for. Inside a program that is free."""
    graph, readers = placeholder.graph, list(placeholder.users)
    with graph.inserting_after(graph.find_nodes(op="placeholder")[-1]):
        copy = _relaid(placeholder, torch.contiguous_format)
    placeholder.meta["val"] = example
    for reader in readers:
        reader.replace_input_with(placeholder, copy)
