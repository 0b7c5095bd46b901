"""Vitrail compiles neural networks into tile programs and trains language models with them."""

from pathlib import Path as _Path

from vitrail import onnx_backend
from vitrail._native import DivergenceError, UserError, __version__, describe_host
from vitrail.program import Program, TensorInfo, compile
from vitrail.training import evaluate, generate, train

cmake_prefix_path = str(_Path(__file__).parent)
"""Where CMake's `find_package(vitrail)` finds the C++ API."""

__all__ = [
    "DivergenceError",
    "Program",
    "TensorInfo",
    "UserError",
    "__version__",
    "cmake_prefix_path",
    "compile",
    "describe_host",
    "evaluate",
    "generate",
    "onnx_backend",
    "train",
]
