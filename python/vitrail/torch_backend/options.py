"""The `options` of `torch.compile`."""

from collections.abc import Mapping
from types import UnionType
from typing import Any

import torch

from vitrail._native import UserError
from vitrail._native import graph as vt

# The type and the default of those of `vitrail.compile`, and of two more.
_OPTIONS: dict[str, tuple[type | UnionType, Any]] = {
    "precision": (str, "fp32"),
    "device": (str, "cpu"),
    "threads": (int | None, None),
    "hardware": (str | None, None),
    "seed": (int, 0),
    "frozen": (bool, False),
    "explain": (bool, False),
}


class Options:
    def __init__(self, given: Mapping[str, Any]) -> None:
        """Raises `UserError` for an unknown name or a bad value."""
        for name, value in given.items():
            if name not in _OPTIONS:
                raise UserError(f'there is no option "{name}"; the options are {", ".join(_OPTIONS)}')
            if not isinstance(value, _OPTIONS[name][0]):
                raise UserError(f'the option "{name}" cannot be {value!r}')
        values = {name: given.get(name, default) for name, (_, default) in _OPTIONS.items()}
        if values["threads"] is None:
            # Dynamo compiles again when this count changes.
            values["threads"] = torch.get_num_threads()
        self.frozen: bool = values.pop("frozen")
        self.explain: bool = values.pop("explain")
        self.seed: int = values["seed"]
        self.target = vt.resolve_target(**values)
