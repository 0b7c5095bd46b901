"""A contestant's process, which works only on request.

It starts with its case as JSON in its last argument, and answers in one line of JSON each time:

| Request     | Answer                                                                      |
|-------------|-----------------------------------------------------------------------------|
| (start)     | `{}`, once its libraries are loaded                                         |
| `prepare`   | `compile_s`; from Vitrail also `machine`, `flops_per_step` and `peak_flops` |
| `step`      | `step_s`, `loss`                                                            |
"""

import json
import math
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from bench.case import Case

ROOT = Path(__file__).resolve().parents[1]
OURS = "vitrail"
PEERS = ("torch-eager", "torch-compile", "jax")
ABLATIONS = ("no-tiling", "no-fusion", "no-schedule")
# A heap, on huge pages, that never shrinks. Otherwise the peers map fresh memory in each step, which can be
# most of their time, above all in a virtual machine.
TUNED_MALLOC = ("hugetlb=1", "mmap_max=0", f"trim_threshold={1 << 40}", f"top_pad={1 << 28}")


class ContestantError(Exception):
    pass


def command_for(name: str, program: Path) -> list[str]:
    if name in PEERS:
        module = "jax_peer" if name == "jax" else "torch_peer"
        return [sys.executable, "-m", f"bench.peers.{module}", name]
    return [str(program), name]


def environment_for(name: str, case: Case, cache: Path) -> dict[str, str]:
    # These two hold OpenBLAS to an old processor's kernels.
    inherited = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    if name in PEERS and case.tuned_malloc:
        # JAX allocates off the main thread, so it needs to share that heap. Sharing slows PyTorch's threads.
        settings = (*TUNED_MALLOC, "arena_max=1") if name == "jax" else TUNED_MALLOC
        inherited["GLIBC_TUNABLES"] = ":".join(f"glibc.malloc.{setting}" for setting in settings)
    return inherited | {
        "OMP_NUM_THREADS": str(case.threads),
        "VITRAIL_CACHE": str(cache),
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PLATFORMS": "cpu",
    }


class Contestant:
    """Leaving a `with` block ends the process."""

    def __init__(self, name: str, case: Case, program: Path, cache: Path) -> None:
        self.name = name
        self._process = subprocess.Popen(
            [*command_for(name, program), json.dumps(asdict(case))],
            cwd=ROOT,
            env=environment_for(name, case, cache),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def prepare(self) -> dict[str, Any]:
        """Builds the model and compiles its step. Adds `idle_bytes`, the memory in use before that."""
        self._answer()
        idle_bytes = self._memory_bytes("VmRSS")
        return self._ask("prepare") | {"idle_bytes": idle_bytes}

    def step(self) -> float:
        """Trains on one batch, and returns the seconds that it took."""
        answer = self._ask("step")
        if answer["loss"] is None or not math.isfinite(answer["loss"]):
            raise ContestantError(f"{self.name}'s loss is not finite")
        return float(answer["step_s"])

    def forget_peak_memory(self) -> None:
        Path(f"/proc/{self._process.pid}/clear_refs").write_text("5")

    def peak_bytes(self) -> int:
        return self._memory_bytes("VmHWM")

    def _memory_bytes(self, field: str) -> int:
        words = Path(f"/proc/{self._process.pid}/status").read_text().split()
        return int(words[words.index(f"{field}:") + 1]) * 1024

    def _ask(self, request: str) -> dict[str, Any]:
        print(request, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            raise ContestantError(f"{self.name} stopped with status {self._process.wait()}")
        return dict(json.loads(line))
