"""Compiles an ATen graph into programs, and joins them with whatever is left to PyTorch."""

import functools
import logging
import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import fx

from vitrail.torch_backend.builder import ProgramBuilder
from vitrail.torch_backend.hardware import refuse_products
from vitrail.torch_backend.host import Host
from vitrail.torch_backend.options import Options
from vitrail.torch_backend.stages import Stages

_log = logging.getLogger(__package__)

aten = torch.ops.aten
# These do no work on tensors' elements.
_BOOKKEEPING = {
    operator.getitem,
    aten._assert_scalar.default,
    aten._assert_tensor_metadata.default,
    aten._local_scalar_dense.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
}


def compile_graph(
    module: fx.GraphModule, options: Options, weights: Mapping[fx.Node, torch.Tensor] | None = None
) -> Callable[[list[Any]], Any]:
    """Returns a function of the list of the graph's inputs. Those in `weights` become constants."""
    with torch._subclasses.fake_tensor.unset_fake_temporarily():
        stages, programs, refused = _build_programs(module, {**_attributes(module), **(weights or {})})
        left = [node for node, stage in stages.stage_of.items() if stage % 2 == 0]
        if options.target.chip:
            refuse_products(module, left, refused)
        host = Host(options)
        for stage, members in sorted(stages.members.items()):
            if stage in programs:
                programs[stage].launch_from(host)
            else:
                for node in members:
                    host.run(node)
        host.run(module.graph.output_node())
    _report_what_is_left(left)
    joined = fx.GraphModule(module, host.graph)
    return lambda arguments: joined.forward(*arguments)


def _attributes(module: fx.GraphModule) -> dict[fx.Node, torch.Tensor]:
    values = {
        node: operator.attrgetter(node.target)(module) for node in module.graph.find_nodes(op="get_attr")
    }
    return {node: value for node, value in values.items() if isinstance(value, torch.Tensor)}


def _build_programs(
    module: fx.GraphModule, constants: Mapping[fx.Node, torch.Tensor]
) -> tuple[Stages, dict[int, ProgramBuilder], dict[fx.Node, Exception]]:
    """Only building a node shows whether its rule takes its arguments. If any does not, this starts again."""
    refused: dict[fx.Node, Exception] = {}
    while True:
        stages = Stages(module.graph, refused.keys())
        build = functools.partial(ProgramBuilder, stages, stages.escaping(module.graph), constants)
        programs = {stage: build(stage) for stage in stages.members if stage % 2 == 1}
        if not any(program.refused for program in programs.values()):
            return stages, programs, refused
        for program in programs.values():
            for node, reason in program.refused.items():
                _log.debug("%s is left to PyTorch: %s", node.format_node(), reason)
                refused[node] = reason


def _report_what_is_left(nodes: list[fx.Node]) -> None:
    left = {
        str(node.args[1] if node.target is torch.ops.higher_order.with_effects else node.target)
        for node in nodes
        if node.op == "call_function" and node.target not in _BOOKKEEPING
    }
    if left:
        _log.warning("Vitrail leaves these operators to PyTorch: %s", ", ".join(sorted(left)))
