"""The `options` of `torch.compile`."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any

import torch

from vitrail import _native
from vitrail._native import UserError
from vitrail._native import graph as vt
from vitrail._overrides import override_texts
from vitrail.torch_backend.model_chip import ModelChip, chip_of_this_call

_log = logging.getLogger(__package__)

# The type and the default of those of `vitrail.compile`, and of three more.
_OPTIONS: dict[str, tuple[type | UnionType, Any]] = {
    "precision": (str, "fp32"),
    "device": (str, "cpu"),
    "threads": (int | None, None),
    "hardware": (str | os.PathLike | None, None),
    "set": (Mapping | Sequence | None, None),
    "seed": (int, 0),
    "frozen": (bool, False),
    "explain": (bool, False),
    "health": (bool, False),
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
        self.health: bool = values.pop("health")
        self.seed: int = values["seed"]
        values["hardware"] = values["hardware"] and os.fspath(values["hardware"])
        values["set"] = override_texts(values["set"])
        self._given = given
        self._compiled_for = _hardware_in(given)
        self.model_chip: ModelChip | None = None
        if values["hardware"] is not None:
            self.model_chip = chip_of_this_call(self._compiled_for, functools.partial(_open_chip, values))
            values = values | {"hardware": None, "set": []}
        if self.health and not self.model_chip:
            raise UserError('the option "health" needs "hardware"')
        self.target = vt.Target(_native.Options(**values))
        if self.model_chip:
            self.target.chip = self.model_chip.chip

    def warn_if_stale(self) -> None:
        """Dynamo keeps its code while the options compare equal, and a changed dict still equals itself."""
        if (current := _hardware_in(self._given)) != self._compiled_for:
            self._compiled_for = current
            _log.warning(
                "The hardware's options or file have changed, and Vitrail runs what it compiled before; "
                "torch.compiler.reset() makes the change count"
            )


def _open_chip(values: Mapping[str, Any]) -> vt.Chip | None:
    return vt.Target(_native.Options(**values)).chip


def _hardware_in(given: Mapping[str, Any]) -> object:
    hardware = given.get("hardware")
    if hardware is None:
        return None
    modified = Path(hardware).stat().st_mtime_ns if Path(hardware).is_file() else None
    return hardware, modified, given.get("seed"), override_texts(given.get("set"))
