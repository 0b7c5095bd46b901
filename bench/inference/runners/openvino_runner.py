"""OpenVINO, tuned for latency, with one request that shares its input and output with NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import openvino

from bench.inference.runners.serve import Runner, serve


class OpenVinoRunner(Runner):
    def compile(self) -> Callable[[], Any]:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.case.threads,
            # Left alone, it chooses bf16 on any processor that has it.
            "INFERENCE_PRECISION_HINT": "f32" if self.case.precision == "fp32" else "bf16",
        }
        request = openvino.Core().compile_model(self.files.onnx, "CPU", settings).create_infer_request()
        return partial(request.infer, self.x, share_inputs=True, share_outputs=True)


if __name__ == "__main__":
    serve(OpenVinoRunner)
