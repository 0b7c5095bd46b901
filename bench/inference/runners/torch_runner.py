"""`torch.compile` with Vitrail or Inductor: frozen weights, static shapes, and autocast for bf16."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch._inductor import config as inductor_config
from torch._inductor.utils import clear_caches

from bench.inference.case import Case, Files
from bench.inference.models import MODELS
from bench.inference.runners.serve import Array, Runner, serve

# Inductor's settings that trade compile time for speed.
AUTOTUNE = {"max_autotune": True, "cpp_wrapper": True, "cpp.enable_concat_linear": True}


def with_vitrail(module: nn.Module) -> Any:
    return torch.compile(module, backend="vitrail", options={"frozen": True}, fullgraph=True, dynamic=False)


def with_inductor(options: dict[str, bool], module: nn.Module) -> Any:
    # Not among the options, since Dynamo must see it too.
    inductor_config.freezing = True
    module.to(memory_format=torch.channels_last)
    return torch.compile(module, options=options | {"size_asserts": False}, fullgraph=True, dynamic=False)


WRAPPERS: dict[str, Callable[[nn.Module], Any]] = {
    "vitrail-torch": with_vitrail,
    "inductor": partial(with_inductor, {}),
    "inductor-autotune": partial(with_inductor, AUTOTUNE),
}


class TorchRunner(Runner):
    def __init__(self, wrap: Callable[[nn.Module], Any], case: Case, files: Files, x: Array) -> None:
        super().__init__(case, files, x)
        torch.compiler.reset()
        clear_caches()
        torch.set_autocast_enabled("cpu", False)
        module = MODELS[case.model].build()
        # Switched on once, since entering a context at each call would be timed.
        torch.set_autocast_enabled("cpu", case.precision == "bf16")
        self._compiled = wrap(module)

    def compile(self) -> Callable[[], Any]:
        return partial(self._compiled, torch.from_numpy(self.x))

    def as_array(self, result: Any) -> Array:
        return np.asarray(result.float())


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    # This cache of cast weights would never be emptied.
    torch.set_autocast_cache_enabled(False)
    serve(partial(TorchRunner, WRAPPERS[sys.argv[1]]))
