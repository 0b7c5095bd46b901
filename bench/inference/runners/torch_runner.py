"""`torch.compile` with Vitrail or Inductor: frozen weights, static shapes, and autocast for bf16."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch._inductor import config as inductor_config
from torch._inductor.utils import clear_caches

from bench.inference.case import Case, Files
from bench.inference.models import MODELS
from bench.inference.runners.serve import Array, Runner, serve

# Inductor's settings that trade compile time for speed.
AUTOTUNE = {"max_autotune": True, "cpp_wrapper": True, "cpp.enable_concat_linear": True}


class TorchRunner(Runner):
    def __init__(self, name: str, case: Case, files: Files, x: Array) -> None:
        super().__init__(case, files, x)
        torch.compiler.reset()
        clear_caches()
        torch.set_autocast_enabled("cpu", False)
        module = MODELS[case.model].build()
        # Switched on once, since entering a context at each call would be timed.
        torch.set_autocast_enabled("cpu", case.precision == "bf16")
        if name == "vitrail-torch":
            backend, options = "vitrail", {"frozen": True}
        else:
            backend, options = "inductor", AUTOTUNE if name == "inductor-autotune" else {}
            # Dynamo reads this too, before it passes any options on.
            inductor_config.freezing = True
            inductor_config.size_asserts = False
            module.to(memory_format=torch.channels_last)
        self._compiled = torch.compile(
            module, backend=backend, options=options, fullgraph=True, dynamic=False
        )

    def compile(self) -> Callable[[], Any]:
        return partial(self._compiled, torch.from_numpy(self.x))

    def as_array(self, result: Any) -> Array:
        return np.asarray(result.float())


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    # This cache of cast weights would never be emptied.
    torch.set_autocast_cache_enabled(False)
    serve(partial(TorchRunner, sys.argv[1]))
