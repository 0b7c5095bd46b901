"""A contestant's process. It works only on request, and answers each with one line of JSON."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from bench.telemetry import NO_TELEMETRY

ROOT = Path(__file__).resolve().parents[1]
# A heap, on huge pages, that never shrinks. Otherwise the peers map fresh memory in each step, which can be
# most of their time, above all in a virtual machine.
TUNED_MALLOC = ("hugetlb=1", "mmap_max=0", f"trim_threshold={1 << 40}", f"top_pad={1 << 28}")
POLL_S = 0.002


class ContestantError(Exception):
    pass


def environment(threads: int, malloc_settings: Sequence[str]) -> dict[str, str]:
    # These two hold OpenBLAS to an old processor's kernels.
    inherited = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    if malloc_settings:
        inherited["GLIBC_TUNABLES"] = ":".join(f"glibc.malloc.{setting}" for setting in malloc_settings)
    return inherited | NO_TELEMETRY | {"OMP_NUM_THREADS": str(threads)}


def open_answers() -> Callable[..., None]:
    """For the process itself: a function that answers with its keywords. Other output goes to stderr."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return lambda **fields: print(json.dumps(fields), file=answers, flush=True)


class Process:
    """Leaving a `with` block ends it."""

    def __init__(self, name: str, command: Sequence[str], variables: Mapping[str, str]) -> None:
        self.name = name
        self._process = subprocess.Popen(
            command, cwd=ROOT, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._folder = Path(f"/proc/{self._process.pid}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: str) -> dict[str, Any]:
        # If the process is gone, the missing answer says why.
        with suppress(BrokenPipeError):
            print(request, file=self._process.stdin, flush=True)
        return self.next_answer()

    def next_answer(self) -> dict[str, Any]:
        """Raises ContestantError if the process has stopped, or if it answers with a `failure`."""
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            raise ContestantError(f"{self.name} stopped with status {self._process.wait()}")
        answer = dict(json.loads(line))
        if "failure" in answer:
            raise ContestantError(answer["failure"])
        return answer

    def wait_until_idle(self, patience_s: float = 20) -> None:
        """Thread pools spin for a while after their work. One that never rests is ended, with an error."""
        deadline = time.monotonic() + patience_s
        quiet_polls = 0
        while quiet_polls < 3:
            if time.monotonic() > deadline:
                self._process.kill()
                self._process.wait()
                raise ContestantError(f"{self.name} keeps spinning when it has no work")
            time.sleep(POLL_S)
            quiet_polls = 0 if self._has_running_thread() else quiet_polls + 1

    def forget_peak_memory(self) -> None:
        (self._folder / "clear_refs").write_text("5")

    def resident_bytes(self) -> int:
        return int(status_field(self._folder, "VmRSS")) * 1024

    def peak_bytes(self) -> int:
        return int(status_field(self._folder, "VmHWM")) * 1024

    def _has_running_thread(self) -> bool:
        for thread in self._folder.glob("task/*"):
            with suppress(FileNotFoundError, ProcessLookupError):
                if status_field(thread, "State") == "R":
                    return True
        return False


def status_field(folder: Path, field: str) -> str:
    words = (folder / "status").read_text().split()
    return words[words.index(f"{field}:") + 1]
