"""Vitrail compiles neural networks into tile programs and trains language models with them."""

from vitrail import onnx_backend
from vitrail._native import DivergenceError, UserError, __version__, describe_host
from vitrail.program import Program, TensorInfo, compile
from vitrail.training import evaluate, generate, train

__all__ = [
    "DivergenceError",
    "Program",
    "TensorInfo",
    "UserError",
    "__version__",
    "compile",
    "describe_host",
    "evaluate",
    "generate",
    "onnx_backend",
    "train",
]
