"""Vitrail compiles neural networks into tile programs and trains language models with them."""

from vitrail._native import DivergenceError, UserError, __version__, describe_host
from vitrail.training import evaluate, generate, train

__all__ = ["DivergenceError", "UserError", "__version__", "describe_host", "evaluate", "generate", "train"]
