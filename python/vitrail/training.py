"""`vitrail train`, `generate` and `eval` as functions. Keywords are the flags, and results are the JSON."""

import json
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import TypedDict, cast

from vitrail import _native
from vitrail._overrides import Overrides, override_texts

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]
Setting = int | float | Paths | Overrides | None
_NativeSetting = int | float | str | list[str]


class ProductHealth(TypedDict):
    layer: str
    kind: str
    clipping_rate: float
    snr_db: float | None
    gain: float


class _HardwareResult(TypedDict, total=False):
    health: list[ProductHealth]
    """With hardware: how each product on it fared, when last measured."""


class TrainResult(_HardwareResult):
    finished: bool
    step: int
    steps: int
    resumed_from: int
    loss: float
    val_loss: float
    tokens_per_s: float | None
    peak_share: float | None
    parameters: int
    memory_bytes: int
    elapsed_s: float
    model: str


class GenerateResult(TypedDict):
    text: str
    completion: str
    token_ids: list[int]
    tokens_per_s: float


class EvaluateResult(_HardwareResult):
    loss: float
    perplexity: float
    tokens: int


def train(
    data: Paths | None = None,
    out: StrPath | None = None,
    *,
    config: StrPath | None = None,
    quiet: bool = False,
    **settings: Setting,
) -> TrainResult:
    """Trains a GPT on text files, or resumes the run in `out`.

    `settings` are the flags of `vitrail train --help`, as in `model="small", micro_batch=4`. They override
    the TOML file `config`, and None leaves a setting out. Progress goes to standard error unless `quiet`.
    `set`, here and in `generate` and `evaluate`, may be a dict: `set={"core.adc_bits": 8}`.

    Ctrl-C saves the run and then raises KeyboardInterrupt. Wrong input raises UserError, a loss that is no
    longer finite DivergenceError, and a failed save OSError.
    """
    given = _native_settings({"data": data, "out": out, **settings})
    config_file = None if config is None else os.fspath(config)
    return cast(TrainResult, json.loads(_native.train(given, config_file, quiet)))


def generate(model: StrPath, prompt: str, **settings: Setting) -> GenerateResult:
    """Continues `prompt` with the model in a run directory or model folder.

    `settings` are the flags of `vitrail generate --help`, as in `tokens=100, top_p=0.9`.
    """
    given = _native_settings({"model": model, "prompt": prompt, **settings})
    return cast(GenerateResult, json.loads(_native.generate(given)))


def evaluate(model: StrPath, data: Paths, **settings: Setting) -> EvaluateResult:
    """Measures a trained model's loss on text files. `settings` are the flags of `vitrail eval --help`."""
    given = _native_settings({"model": model, "data": data, **settings})
    return cast(EvaluateResult, json.loads(_native.evaluate(given)))


def _native_settings(settings: Mapping[str, Setting]) -> dict[str, _NativeSetting]:
    return {name: _native_setting(name, value) for name, value in settings.items() if value is not None}


def _native_setting(name: str, value: object) -> _NativeSetting:
    if name == "set" and isinstance(value, Mapping):
        return override_texts(value)
    if isinstance(value, int):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, Sequence) and all(isinstance(path, str | os.PathLike) for path in value):
        return [os.fspath(path) for path in value]
    raise TypeError(f"{name} must be a number, text, a path or a list of paths, not {value!r}")
