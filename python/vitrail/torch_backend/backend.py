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
from vitrail.torch_backend import hardware
from vitrail.torch_backend.assembly import compile_graph
from vitrail.torch_backend.decompositions import decompositions, whole_upsampling
from vitrail.torch_backend.equal_sizes import equate_sizes, fix_grouped_heads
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
    settings = Options({} if options is None else options)
    chip, shared = settings.target.chip, settings.model_chip
    if shared:
        settings.target.part = shared.part_for(example_inputs)
        hardware.warn_of_break(module)
        fix_grouped_heads(module.graph)

    def plain(graph: fx.GraphModule, _inputs: Sequence[Any]) -> _Boxed:
        return _boxed(compile_graph(graph, settings))

    def forward(graph: fx.GraphModule, inputs: Sequence[Any]) -> _Boxed:
        if settings.frozen:
            _log.warning("Vitrail freezes no weights where gradients are needed; call under torch.no_grad()")
        # No program overwrites a saved tensor. Donating any would make AOTAutograd refuse `retain_graph`.
        if metadata := TracingContext.get().fw_metadata:
            metadata.bw_donated_idxs = []
        function = plain(graph, inputs)
        return _preceded(shared.before_forward, function) if shared else function

    def backward(graph: fx.GraphModule, inputs: Sequence[Any]) -> _Boxed:
        function = plain(graph, inputs)
        return _preceded(shared.before_backward, function) if shared else function

    def inference(graph: fx.GraphModule, inputs: Sequence[Any]) -> _Boxed:
        if chip:
            metadata = TracingContext.get().fw_metadata
            hardware.prepare(chip, graph.graph, metadata.static_input_indices if metadata else ())
        if not settings.frozen:
            return plain(graph, inputs)
        return _boxed(FrozenGraph(graph, settings, weights_among(module, example_inputs)))

    def divide(joint: fx.GraphModule, inputs: Any, **keywords: Any) -> tuple[fx.GraphModule, fx.GraphModule]:
        if chip:
            hardware.prepare(chip, joint.graph, keywords.get("static_lifetime_input_indices") or ())
        return partition(joint, inputs, **keywords)

    trace = aot_autograd(
        fw_compiler=forward,
        bw_compiler=backward,
        inference_compiler=inference,
        decompositions=decompositions() | hardware.AS_MATRIX_PRODUCTS if chip else decompositions(),
        partition_fn=divide,
        keep_inference_input_mutations=True,
    )
    equate_sizes(module.graph)
    examples = [node.meta.get("example_value") for node in module.graph.nodes]
    static = all(is_static(value) for value in examples if isinstance(value, torch.Tensor))
    with whole_upsampling() if static else contextlib.nullcontext():
        compiled = trace(module, example_inputs)

    def run(*inputs: Any) -> Any:
        if options:
            settings.warn_if_stale()
        try:
            return compiled(*inputs)
        except vt.OverlapError as overlap:
            if chip:
                raise UserError(f"{overlap}, and PyTorch would run this call without the hardware") from None
            # Dynamo does not notice inputs that come to overlap. Nothing has been written yet.
            return module(*inputs)

    return run


def _preceded(first: Callable[[], None], function: _Boxed) -> _Boxed:
    def run(arguments: list[Any]) -> Any:
        first()
        return function(arguments)

    return _boxed(run)


def _boxed(function: _Boxed) -> _Boxed:
    """AOTAutograd's convention: the callee empties its list, so that saved tensors can be freed."""

    def run(arguments: list[Any]) -> Any:
        try:
            return function(arguments)
        finally:
            arguments.clear()

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
