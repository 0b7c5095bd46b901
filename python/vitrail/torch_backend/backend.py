"""Connects Dynamo and AOTAutograd to the compiler."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext

from vitrail._native import UserError
from vitrail._native import graph as vt
from vitrail.torch_backend.assembly import compile_graph
from vitrail.torch_backend.decompositions import decompositions, whole_upsampling
from vitrail.torch_backend.equal_sizes import equate_sizes
from vitrail.torch_backend.frozen import FrozenGraph, weights_among
from vitrail.torch_backend.nodes import is_static
from vitrail.torch_backend.options import Options
from vitrail.torch_backend.partition import partition

_log = logging.getLogger(__package__)

_Boxed = Callable[[list[Any]], Any]


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Any:
    """Compiles a graph that Dynamo has captured. The keywords are those of `torch.compile`."""
    if mode is not None:
        raise UserError(f'Vitrail has no mode "{mode}"; it takes `options` only')
    settings = Options(options or {})

    def plain(graph: fx.GraphModule, _inputs: Sequence[Any]) -> _Boxed:
        return _boxed(compile_graph(graph, settings))

    def forward(graph: fx.GraphModule, inputs: Sequence[Any]) -> _Boxed:
        if settings.frozen:
            _log.warning("Vitrail freezes no weights where gradients are needed; call under torch.no_grad()")
        # No program overwrites a saved tensor. Donating any would make AOTAutograd refuse `retain_graph`.
        if metadata := TracingContext.get().fw_metadata:
            metadata.bw_donated_idxs = []
        return plain(graph, inputs)

    def frozen(graph: fx.GraphModule, _inputs: Sequence[Any]) -> _Boxed:
        return _boxed(FrozenGraph(graph, settings, weights_among(module, example_inputs)))

    trace = aot_autograd(
        fw_compiler=forward,
        bw_compiler=plain,
        inference_compiler=frozen if settings.frozen else plain,
        decompositions=decompositions(),
        partition_fn=partition,
        keep_inference_input_mutations=True,
    )
    equate_sizes(module.graph)
    examples = [node.meta.get("example_value") for node in module.graph.nodes]
    static = all(is_static(value) for value in examples if isinstance(value, torch.Tensor))
    with whole_upsampling() if static else contextlib.nullcontext():
        compiled = trace(module, example_inputs)

    def run(*inputs: Any) -> Any:
        try:
            return compiled(*inputs)
        except vt.OverlapError:
            # Dynamo does not notice inputs that come to overlap. Nothing has been written yet.
            return module(*inputs)

    return run


def _boxed(function: _Boxed) -> _Boxed:
    """AOTAutograd's convention: the callee empties its list, so that saved tensors can be freed."""

    def run(arguments: list[Any]) -> Any:
        try:
            return function(arguments)
        finally:
            arguments.clear()

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
