"""Vitrail compiles neural networks into tile programs and trains language models with them."""

from vitrail._native import UserError, __version__, describe_host

__all__ = ["UserError", "__version__", "describe_host"]
