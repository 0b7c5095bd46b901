"""A contestant in the training race.

It starts with its case as JSON in its last argument, and answers in one line of JSON each time:

| Request     | Answer                                                                      |
|-------------|-----------------------------------------------------------------------------|
| (start)     | `{}`, once its libraries are loaded                                         |
| `prepare`   | `compile_s`; from Vitrail also `machine`, `flops_per_step` and `peak_flops` |
| `step`      | `step_s`, `loss`                                                            |
"""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.process import TUNED_MALLOC, ContestantError, Process, environment
from bench.training.case import Case, Shape

OURS = "vitrail"
PEERS = ("torch-eager", "torch-compile", "jax")
ABLATIONS = ("no-tiling", "no-fusion", "no-schedule")
ANALOG_PEERS = ("aihwkit-eager", "aihwkit-compile")
# The hardware that they simulate.
FORWARD_CHIP = "bench/photonic/forward.toml"


def on_hardware(hardware: str) -> str:
    """The contestant that is Vitrail with this preset or file."""
    return f"{OURS}@{hardware}"


def is_peer(name: str) -> bool:
    return name in (*PEERS, *ANALOG_PEERS)


def command_for(name: str, program: Path) -> list[str]:
    if is_peer(name):
        library = name.partition("-")[0]
        return [sys.executable, "-m", f"bench.training.peers.{library}_peer", name]
    return [str(program), name]


def environment_for(name: str, case: Case, cache: Path) -> dict[str, str]:
    # JAX allocates off the main thread, so it needs to share that heap. Sharing slows PyTorch's threads.
    tuned = (*TUNED_MALLOC, "arena_max=1") if name == "jax" else TUNED_MALLOC
    return environment(case.threads, tuned if is_peer(name) and case.tuned_malloc else ()) | {
        "VITRAIL_CACHE": str(cache),
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PLATFORMS": "cpu",
    }


class Contestant(Process):
    def __init__(self, name: str, case: Case, program: Path, cache: Path) -> None:
        command = [*command_for(name, program), json.dumps(asdict(case))]
        super().__init__(name, command, environment_for(name, case, cache))

    def prepare(self) -> dict[str, Any]:
        """Builds the model and compiles its step. Adds `idle_bytes`, the memory in use before that."""
        self.next_answer()
        idle_bytes = self.resident_bytes()
        return self.ask("prepare") | {"idle_bytes": idle_bytes}

    def step(self) -> float:
        """Trains on one batch, and returns the seconds that it took."""
        answer = self.ask("step")
        if answer["loss"] is None or not math.isfinite(answer["loss"]):
            raise ContestantError(f"{self.name}'s loss is not finite")
        return float(answer["step_s"])


def measure_peak(precision: str, threads: int, program: Path) -> tuple[str, float]:
    """The machine's name and its best FLOP/s, which Vitrail's contestant reports whatever its model."""
    case = Case(Shape(layers=1, width=16, heads=1, context=4, vocab=16, batch=1), precision, threads)
    with TemporaryDirectory() as cache, Contestant(OURS, case, program, Path(cache)) as contestant:
        facts = contestant.prepare()
    return facts["machine"], facts["peak_flops"]
