"""Vitrail's ONNX importer, with its defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any

import vitrail
from bench.inference.runners.serve import Runner, serve


class VitrailRunner(Runner):
    def compile(self) -> Callable[[], Any]:
        program = vitrail.compile(self.files.onnx, precision=self.case.precision, threads=self.case.threads)
        return partial(program, self.x)


if __name__ == "__main__":
    serve(VitrailRunner)
