"""One chip for all the graphs of a `torch.compile` call, so that they share gains, drift and the driver."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.code_context import code_context
from torch._dynamo.eval_frame import innermost_backend
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._guards import CompileContext

from vitrail._native import graph as vt


class ModelChip:
    """It lives as long as any of its graphs."""

    def __init__(self, chip: vt.Chip, call: object) -> None:
        self.chip = chip
        self._call = call  # Held so that no other call gets its id.
        self._parts: dict[tuple[int | None, int | None], str] = {}
        self._step_is_over = False

    def part_for(self, inputs: Sequence[Any]) -> str:
        """Names the part of the model that is being compiled, by its code and its first parameter.

        Compiled again, for other sizes or without gradients, it has the same name, and so the same gains.
        """
        identity = CompileContext.current_compile_id()
        parameter = next((id(value) for value in inputs if isinstance(value, torch.nn.Parameter)), None)
        return self._parts.setdefault((identity and identity.frame_id, parameter), f"{len(self._parts)}/")

    def before_forward(self) -> None:
        """No optimiser is in sight, so a step starts at the first forward pass after a backward one."""
        is_recomputation = torch._C._current_graph_task_id() != -1
        if self._step_is_over and not is_recomputation:
            self._step_is_over = False
            self.chip.advance()

    def before_backward(self) -> None:
        self._step_is_over = True


def chip_of_this_call(hardware: object, open_chip: Callable[[], vt.Chip | None]) -> ModelChip | None:
    """`hardware` tells apart the settings that one call may come to have."""
    call = _current_call()
    # torch.compiler.reset() empties this context, so no chip outlasts it, even before its graphs are freed.
    context = code_context.get_context(chip_of_this_call.__code__)
    chips: weakref.WeakValueDictionary[tuple[int, str], ModelChip]
    chips = context.setdefault("vitrail_chips", weakref.WeakValueDictionary())
    key = id(call), repr(hardware)
    found = chips.get(key)
    if found is None and (chip := open_chip()):
        found = chips[key] = ModelChip(chip, call)
    return found


def _current_call() -> object:
    """The wrapper that `torch.compile` makes around its back end. Outside Dynamo, a graph stands alone."""
    try:
        return innermost_backend(InstructionTranslator.current_tx().output.compiler_fn)
    except AttributeError:
        return object()
