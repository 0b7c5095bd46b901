"""Builds the C++ example as a user would, and checks what it prints."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
from small_models import WEIGHT, layer

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/cpp"


def check_example(prefix, folder):
    strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    configure = ["cmake", "-S", EXAMPLE, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", strict]
    subprocess.run([*configure, "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON"], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    onnx.save(layer(), folder / "layer.onnx")
    text = subprocess.check_output([folder / "run_model", folder / "layer.onnx"], text=True)
    printed = {name: list(map(float, values)) for name, *values in map(str.split, text.splitlines())}
    np.testing.assert_allclose(printed["product:"], WEIGHT.sum(0)[:8], atol=1e-4)
    np.testing.assert_allclose(printed["sum:"], WEIGHT.sum(0)[:8] + 1, atol=1e-4)
