"""A contestant in the inference race. One process serves every case.

A request is one line of JSON, with its name under `request`:

| Request | With                      | Answer                                                     |
|---------|---------------------------|------------------------------------------------------------|
| (start) |                           | `{}`, once its libraries are loaded                        |
| load    | `case`, `folder`, `cache` | `first_result_s`, and that result's `error` against eager  |
| turn    | `turn_s`                  | `call_s`, the median of the calls that fill that time      |
| unload  | `trim_heap`               | `{}`                                                       |

Any answer may be `failure` instead, with the reason.
"""

import json
import sys
from contextlib import ExitStack
from typing import Any

from bench.process import ROOT, TUNED_MALLOC, Process, environment

VITRAIL_ONNX, VITRAIL_TORCH = OURS = ("vitrail-onnx", "vitrail-torch")
INDUCTORS = ("inductor", "inductor-autotune")
PEERS = ("onnxruntime", "openvino", *INDUCTORS)
FP32_ONLY = ("onnxruntime",)
RUNNERS = {
    VITRAIL_ONNX: "vitrail_runner",
    VITRAIL_TORCH: "torch_runner",
    "onnxruntime": "onnxruntime_runner",
    "openvino": "openvino_runner",
} | dict.fromkeys(INDUCTORS, "torch_runner")


def precision_run(name: str, asked: str) -> str:
    return "fp32" if name in FP32_ONLY else asked


class Contestants(ExitStack):
    """Starts each process when first needed, and again after a crash. Leaving a `with` block ends all."""

    def __init__(self, threads: int, *, tuned_malloc: bool) -> None:
        super().__init__()
        self._threads = threads
        self._tuned_malloc = tuned_malloc
        self._processes: dict[str, Process] = {}

    def is_running(self, name: str) -> bool:
        return name in self._processes and self._processes[name].alive

    def ask(self, name: str, request: str, **fields: object) -> dict[str, Any]:
        """Returns once the contestant has answered and its threads are asleep. Raises ContestantError."""
        if not self.is_running(name):
            self._start(name)
        process = self._processes[name]
        answer = process.ask(json.dumps({"request": request, **fields}))
        process.wait_until_idle()
        return answer

    def _start(self, name: str) -> None:
        command = [sys.executable, "-m", f"bench.inference.runners.{RUNNERS[name]}", name]
        variables = environment(self._threads, TUNED_MALLOC if self._tuned_malloc and name in PEERS else ())
        variables["PYTHONPATH"] = str(ROOT / "build/python")
        self._processes[name] = self.enter_context(Process(name, command, variables))
        self._processes[name].next_answer()
