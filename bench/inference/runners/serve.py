"""A runner's side of the protocol that bench/inference/contestant.py describes."""

import ctypes
import gc
import json
import math
import os
import statistics
import sys
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.inference.case import Case, Files
from bench.process import open_answers

Array = NDArray[np.float32]
ALIGNMENT = 64


class Runner(ABC):
    """One model on one input. What the constructor does is not timed."""

    def __init__(self, case: Case, files: Files, x: Array) -> None:
        self.case = case
        self.files = files
        self.x = x

    @abstractmethod
    def compile(self) -> Callable[[], Any]:
        """Returns what runs the model. It may leave work to the first call."""

    def as_array(self, result: Any) -> Array:
        return np.asarray(result[0])


def load_aligned(path: Path) -> Array:
    """On a cache line, as PyTorch would place it. NumPy leaves that to chance."""
    stored = np.load(path, mmap_mode="r")
    room = np.empty(stored.nbytes + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    array = room[start : start + stored.nbytes].view(np.float32).reshape(stored.shape)
    array[...] = stored
    return array


def relative_error(actual: Array, expected: Array) -> float:
    """The norm of the difference over the norm of what was expected."""
    if actual.shape != expected.shape:
        raise ValueError(f"the output's shape is {actual.shape}, not {expected.shape}")
    difference, scale = (np.square(part).sum(dtype=np.float64) for part in (actual - expected, expected))
    return math.sqrt(difference / scale)


class Server:
    """A method for each request."""

    def __init__(self, make_runner: Callable[[Case, Files, Array], Runner]) -> None:
        self._make_runner = make_runner
        self._call: Callable[[], Any] | None = None

    def load(self, case: dict[str, Any], folder: str, cache: str) -> dict[str, float]:
        os.environ["VITRAIL_CACHE"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        files = Files(Path(folder))
        runner = self._make_runner(Case(**case), files, load_aligned(files.input))
        start = time.perf_counter()
        self._call = runner.compile()
        result = self._call()
        first_result_s = time.perf_counter() - start
        error = relative_error(runner.as_array(result), np.load(files.expected))
        return {"first_result_s": first_result_s, "error": error}

    def turn(self, turn_s: float) -> dict[str, float]:
        call = self._call
        assert call is not None
        calls_s: list[float] = []
        deadline = time.perf_counter() + turn_s
        while not calls_s or time.perf_counter() < deadline:
            start = time.perf_counter()
            call()
            calls_s.append(time.perf_counter() - start)
        return {"call_s": statistics.median(calls_s)}

    def unload(self, trim_heap: bool) -> dict[str, float]:
        self._call = None
        gc.collect()
        if trim_heap:
            ctypes.CDLL(None).malloc_trim(0)
        return {}


def serve(make_runner: Callable[[Case, Files, Array], Runner]) -> None:
    answer, server = open_answers(), Server(make_runner)
    answer()
    for line in sys.stdin:
        fields = json.loads(line)
        try:
            answer(**getattr(server, fields.pop("request"))(**fields))
        except Exception as error:
            traceback.print_exc()
            answer(failure=f"{type(error).__name__}: {error}".splitlines()[0])
