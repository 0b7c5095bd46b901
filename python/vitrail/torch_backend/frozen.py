"""Inference with a model's weights built into its programs."""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from vitrail._native import graph as vt
from vitrail.torch_backend.assembly import compile_graph
from vitrail.torch_backend.nodes import is_static, mutated_inputs, traced
from vitrail.torch_backend.options import Options


def weights_among(module: fx.GraphModule, inputs: Sequence[Any]) -> set[int]:
    """The ids of the parameters, buffers and other tensors of modules that a graph of Dynamo's takes."""
    weights = {id(tensor) for tensor in (*module.parameters(), *module.buffers())}
    for node, value in zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True):
        source = getattr(node, "_dynamo_source", None)
        is_member = source is not None and source.guard_source.is_unspecialized_nn_module()
        if isinstance(value, torch.nn.Parameter) or (is_member and isinstance(value, torch.Tensor)):
            weights.add(id(value))
    return weights


@dataclass(frozen=True)
class _Instance:
    run: Callable[[list[Any]], Any]
    watch: vt.Watch
    versions: bytes
    references: list["weakref.ref[torch.Tensor]"]


class FrozenGraph:
    """Dynamo gives all instances of a module class one graph, so this compiles it for each set of weights."""

    def __init__(self, module: fx.GraphModule, options: Options, weight_ids: set[int]) -> None:
        self._module = module
        self._options = options
        self._weight_ids = weight_ids
        self._positions: list[int] = []
        self._watch: vt.Watch | None = None
        self._instances: dict[bytes, _Instance] = {}
        self._lock = threading.Lock()

    def __call__(self, arguments: list[Any]) -> Any:
        instance = self._find(arguments)
        if instance is None:
            with self._lock:
                instance = self._find(arguments) or self._freeze(arguments)
        return instance.run(arguments)

    def _find(self, arguments: list[Any]) -> _Instance | None:
        instance = self._watch and self._instances.get(self._watch.identity(arguments))
        return instance if instance and instance.watch.versions(arguments) == instance.versions else None

    def _freeze(self, arguments: list[Any]) -> _Instance:
        inputs = list(self._module.graph.find_nodes(op="placeholder"))
        if self._watch is None:
            mutated = mutated_inputs(self._module.graph)
            self._positions = [
                position
                for position, (node, value) in enumerate(zip(inputs, arguments, strict=True))
                if id(value) in self._weight_ids and node not in mutated and is_static(traced(node))
            ]
            self._watch = vt.Watch(self._positions, [])
        weights = {inputs[position]: arguments[position] for position in self._positions}
        watch = vt.Watch([], [at for at in self._positions if not arguments[at].is_inference()])

        # The programs die with the weights, whose addresses other tensors may then take.
        instances, identity = self._instances, self._watch.identity(arguments)
        references = [
            weakref.ref(weight, lambda _: instances.pop(identity, None)) for weight in weights.values()
        ]
        run = compile_graph(self._module, self._options, weights)
        instances[identity] = _Instance(run, watch, watch.versions(arguments), references)
        return instances[identity]
