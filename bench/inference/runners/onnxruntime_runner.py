"""ONNX Runtime with every graph optimisation. It has no bf16 mode on x86, so it always runs fp32."""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnxruntime

from bench.inference.runners.serve import Runner, serve


class OnnxRuntimeRunner(Runner):
    def compile(self) -> Callable[[], Any]:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = self.case.threads
        session = onnxruntime.InferenceSession(self.files.onnx, options, providers=["CPUExecutionProvider"])
        return partial(session.run, ["y"], {"x": self.x})


if __name__ == "__main__":
    serve(OnnxRuntimeRunner)
