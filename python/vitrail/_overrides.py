"""The keyword `set`, which overrides keys of the hardware."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

Overrides: TypeAlias = Mapping[str, object] | Sequence[str] | str
"""`{"core.adc_bits": 8}`, or as on the command line: `["core.adc_bits=8"]`."""


def override_texts(overrides: Overrides | None) -> list[str]:
    if isinstance(overrides, Mapping):
        # JSON writes these values as TOML does.
        return [
            f"{key}={json.dumps(value, default=_plain, ensure_ascii=False)}"
            for key, value in overrides.items()
        ]
    return [overrides] if isinstance(overrides, str) else list(overrides or ())


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    raise TypeError(f"a key of the hardware cannot be set to {value!r}")
