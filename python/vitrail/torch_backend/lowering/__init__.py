"""Tables from ATen's operators onto the operator library."""

# Importing a table adds its rules.
from vitrail.torch_backend.lowering import (  # noqa: F401
    creation,
    elementwise,
    indexing,
    layers,
    reductions,
    views,
    windows,
)
from vitrail.torch_backend.lowering.rules import RULES, UnsupportedError, lower

__all__ = ["RULES", "UnsupportedError", "lower"]
