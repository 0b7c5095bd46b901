"""Divides a graph into stages that alternate between PyTorch and a program."""

import operator
from collections import defaultdict
from collections.abc import Set

import torch
from torch import fx

from vitrail.torch_backend.lowering import RULES
from vitrail.torch_backend.nodes import NUMBERS, has_effect, is_mutation, is_plain, is_view, traced

_UPDATE = torch.ops.aten.copy_.default


class Stages:
    """Even stages run in PyTorch and odd ones are programs. Each node goes to the first stage that it can.

    Views, and arithmetic on sizes, have no stage. They are repeated wherever they are needed.
    """

    def __init__(self, graph: fx.Graph, refused: Set[fx.Node]) -> None:
        """The nodes in `refused` run in PyTorch, even if they have a rule."""
        self.stage_of: dict[fx.Node, int] = {}
        self.members: dict[int, list[fx.Node]] = defaultdict(list)
        self._refused = refused
        ready: dict[fx.Node, int] = {}
        last_effect = 0
        mutations = []
        for node in graph.nodes:
            earliest = max((ready[source] for source in node.all_input_nodes), default=0)
            if node.op == "output" or self._floats(node):
                ready[node] = earliest
            elif node.target is operator.getitem or node.op != "call_function":
                ready[node] = self._place(node, earliest, compiled=earliest % 2 == 1)
            elif is_mutation(node):
                ready[node] = earliest
                mutations.append(node)
            elif self._is_compiled(node):
                ready[node] = self._place(node, earliest, compiled=True)
            elif has_effect(node):
                ready[node] = last_effect = self._place(node, max(earliest, last_effect), compiled=False)
            else:
                ready[node] = self._place(node, earliest, compiled=False)

        # AOTAutograd leaves the mutations of inputs for the end, when nothing needs the old values.
        last = max(self.members, default=0)
        in_program = all(map(self._is_compiled, mutations))
        for node in mutations:
            self._place(node, last, compiled=in_program)

    def source_of(self, node: fx.Node) -> fx.Node:
        """The node with a stage that this one is, or is a view of."""
        while node not in self.stage_of:
            node = node.args[0]
        return node

    def escaping(self, graph: fx.Graph) -> dict[fx.Node, list[fx.Node]]:
        """For each tensor of a program that is needed outside it, the views through which it is."""
        views: dict[fx.Node, list[fx.Node]] = defaultdict(list)
        for user in (*self.stage_of, graph.output_node()):
            for node in user.all_input_nodes:
                if not isinstance(traced(node), torch.Tensor):
                    continue
                source = self.source_of(node)
                stage = self.stage_of[source]
                if stage % 2 == 1 and stage != self.stage_of.get(user) and node not in views[source]:
                    views[source].append(node)
        return views

    def _place(self, node: fx.Node, earliest: int, *, compiled: bool) -> int:
        stage = earliest + (earliest + compiled) % 2
        self.stage_of[node] = stage
        self.members[stage].append(node)
        return stage

    def _is_compiled(self, node: fx.Node) -> bool:
        return (
            (node.target in RULES or node.target is _UPDATE)
            and node not in self._refused
            and is_plain([traced(source) for source in (node, *node.all_input_nodes)])
            and not node.meta.get("unbacked_bindings")
        )

    def _floats(self, node: fx.Node) -> bool:
        if node.op != "call_function":
            return False
        if node.target is operator.getitem:
            return node.args[0] not in self.stage_of
        if isinstance(traced(node), NUMBERS):
            return not isinstance(node.target, torch._ops.OperatorBase) or node.target.__name__.startswith(
                "sym_"
            )
        return is_view(node) and self._is_compiled(node)
