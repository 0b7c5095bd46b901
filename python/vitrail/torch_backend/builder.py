"""Builds the program of one stage."""

import functools
import itertools
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch
from torch import fx
from torch._C._dynamo.guards import _empty_strided_cpu

from vitrail._native import UserError
from vitrail._native import graph as vt
from vitrail.torch_backend.host import Host
from vitrail.torch_backend.layout import Layout, restride
from vitrail.torch_backend.lowering import UnsupportedError, lower
from vitrail.torch_backend.nodes import NUMBERS, base_of, is_mutation, is_static, label_of, traced
from vitrail.torch_backend.products import product_of
from vitrail.torch_backend.rounding import unrounded_reader
from vitrail.torch_backend.sizes import Sizes
from vitrail.torch_backend.stages import Stages

_Supplier = Callable[[Host], fx.Node]


def _explaining(launcher: vt.Launcher) -> Callable[..., list[Any]]:
    is_first = True

    def launch(*arguments: Any) -> list[Any]:
        nonlocal is_first
        if is_first:
            is_first = False
            print(launcher.explain(*arguments), file=sys.stderr)
        return launcher(*arguments)

    return launch


def _reporting_health(launch: Callable[..., list[Any]], measuring: vt.Launcher) -> Callable[..., list[Any]]:
    """Reports before calls 1, 10, 100 and so on, since gain control takes some calls to settle."""
    calls = itertools.count(1)

    def report_and_launch(*arguments: Any) -> list[Any]:
        call = next(calls)
        if str(call).rstrip("0") == "1" and (table := measuring.health(*arguments)):
            print(f"Health at call {call}\n{table}", file=sys.stderr)
        return launch(*arguments)

    return report_and_launch


class ProgramBuilder:
    def __init__(
        self,
        stages: Stages,
        escaping: Mapping[fx.Node, list[fx.Node]],
        constants: Mapping[fx.Node, torch.Tensor],
        stage: int,
    ) -> None:
        self.graph = vt.Graph()
        self.sizes = Sizes(self.graph)
        self.refused: dict[fx.Node, Exception] = {}
        """Nodes whose rules do not take their arguments. If there are any, the program is of no use."""
        self._stages = stages
        self._escaping = escaping
        self._constants = constants
        self._stage = stage
        self._values: dict[fx.Node, Any] = {}
        self._inputs: list[tuple[Layout, _Supplier]] = []
        self._stored: dict[fx.Node, tuple[int, vt.Tensor]] = {}
        """The position among the inputs, and the array, of each tensor that comes from outside."""
        self._overwritten: set[int] = set()
        self._outputs: dict[fx.Node, Layout] = {}
        self._seed: vt.Tensor | None = None
        self._streams = 0

        members = stages.members[stage]
        for node in members:
            self.value(node)
        self.graph.set_label("output")
        for node in members:
            if node in escaping and not is_mutation(node):
                self._add_output(self._exported(node))
        self.graph.add_input("sizes", vt.DType.U8, [0, *self.sizes.symbols])

    def value(self, node: fx.Node) -> Any:
        """A tensor, a list of them, or a number."""
        if node not in self._values:
            self._values[node] = self._build(node)
        return self._values[node]

    def layout(self, node: fx.Node) -> Layout:
        return Layout.of(traced(node), self.sizes)

    def stays_wide(self, node: fx.Node) -> bool:
        """Whether its 16-bit result is kept in f32."""
        reader = unrounded_reader(node)
        return reader is not None and self._stages.stage_of.get(reader) == self._stage

    def random_stream(self) -> tuple[vt.Tensor, int]:
        """The seed of a run, and a stream that no other node has."""
        if self._seed is None:
            layout = Layout(torch.int64, [], [], [])
            self._seed = self._add_input("seed", layout, Host.draw_seed)
        self._streams += 1
        return self._seed, self._streams

    def launch_from(self, host: Host) -> None:
        """Compiles the program, and adds its call to the host's graph."""
        compile_launcher = functools.partial(
            vt.Launcher,
            self.graph,
            host.options.target,
            [(layout.shape, layout.strides, layout.dtype) for layout, _ in self._inputs],
            [(layout.shape, layout.strides, layout.dtype) for layout in self._outputs.values()],
            self._overwritten,
            _empty_strided_cpu,
            restride,
        )
        launcher = compile_launcher()
        launch = _explaining(launcher) if host.options.explain else launcher
        if host.options.health:
            launch = _reporting_health(launch, compile_launcher(measures=True))
        inputs = [supply(host) for _, supply in self._inputs]
        results = host.call(launch, host.evaluate(self.sizes.expressions), *inputs)
        for position, (node, layout) in enumerate(self._outputs.items()):
            result = host.call(operator.getitem, results, position)
            if layout != self.layout(node):
                strides = host.evaluate([sympy.sympify(stride) for stride in traced(node).stride()])
                result = host.call(restride, result, strides)
            host.define(node, result)
        for node in filter(is_mutation, self._stages.members[self._stage]):
            host.define(node, host.value(node.args[0]))

    def _build(self, node: fx.Node) -> Any:
        example = traced(node)
        if isinstance(example, NUMBERS):
            return self._number(node)
        if self._is_outside(node):
            return self._import(node)
        for source in node.all_input_nodes:
            self.value(source)
        if node.target is operator.getitem:
            return self.value(node.args[0])[node.args[1]]
        product = product_of(node)
        self.graph.set_label(product.label if product else label_of(node))
        try:
            return self._update(*node.args[:2]) if is_mutation(node) else lower(self, node)
        except (UnsupportedError, UserError) as reason:
            self.refused[node] = reason
            return torch.utils._pytree.tree_map_only(torch.Tensor, self._stand_in, example)

    def _is_outside(self, node: fx.Node) -> bool:
        if node in self._stages.stage_of:
            return self._stages.stage_of[node] != self._stage
        source = self._stages.source_of(node)
        return source in self._escaping and self._is_outside(source) and self._exported(source) is node

    def _exported(self, node: fx.Node) -> fx.Node:
        """What a program writes for a tensor that escapes: itself, or its only view if that is dense."""
        first, *others = self._escaping[node]
        is_whole = not others and self.sizes.of(traced(first).storage_offset()) == 0
        return first if is_whole and self.layout(first).is_dense else node

    def _stand_in(self, example: torch.Tensor) -> vt.Tensor:
        layout = Layout.of(example, self.sizes)
        return self.graph.add_input("", layout.element, layout.shape)

    def _number(self, node: fx.Node) -> Any:
        example = traced(node)
        if isinstance(example, int | float):
            return example
        if isinstance(example, torch.SymInt):
            return self.sizes.of(example)
        layout = Layout(torch.bool if isinstance(example, torch.SymBool) else torch.float64, [], [], [])
        wrap = functools.partial(torch.scalar_tensor, dtype=layout.dtype, device="cpu")
        return self._add_input(node.name, layout, lambda host: host.call(wrap, host.value(node)))

    def _import(self, node: fx.Node) -> vt.Tensor:
        layout = self.layout(node)
        constant = self._constants.get(node)
        if constant is not None and is_static(traced(node)):
            stored = self.graph.add_constant(
                node.name, layout.element, layout.stored_shape, constant.detach()
            )
        else:
            stored = self._add_input(node.name, layout, lambda host: host.value(node))
            self._stored[node] = len(self._inputs) - 1, stored
        return layout.read(stored)

    def _add_input(self, name: str, layout: Layout, supply: _Supplier) -> vt.Tensor:
        self._inputs.append((layout, supply))
        return self.graph.add_input(name, layout.element, layout.stored_shape)

    def _add_output(self, node: fx.Node) -> None:
        layout = self.layout(node)
        self._outputs[node] = layout = layout if layout.is_dense else layout.contiguous()
        vt.add_output(layout.stored(self.value(node)))

    def _update(self, target: fx.Node, source: fx.Node) -> vt.Tensor:
        layout, value = self.layout(target), self.value(source)
        sharing = [node for node in self._stored if base_of(node) is base_of(target)]
        if sharing != [target] or not layout.is_dense or value.shape != layout.shape:
            raise UnsupportedError("a program overwrites only a dense input that it has no other view of")
        updated: vt.Tensor = value.cast(layout.element)
        position, stored = self._stored[target]
        vt.add_update(stored, layout.stored(updated))
        self._overwritten.add(position)
        return updated
