"""Compiles and runs ONNX models."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, cast

from vitrail import _native
from vitrail._overrides import Overrides, override_texts
from vitrail.training import ProductHealth

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ModelMessage(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | ModelMessage


class TensorInfo(NamedTuple):
    """An input or an output, as the model's file declares it. What it leaves out is None."""

    name: str
    dtype: str | None
    """NumPy's name for the element type."""
    shape: tuple[int | str | None, ...] | None
    """A dynamic dimension appears as its name."""


def _arguments(
    arrays: tuple[object, ...], named: dict[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """A lone dict stands for the named inputs."""
    if len(arrays) == 1 and isinstance(arrays[0], dict) and not named:
        return (), arrays[0]
    return arrays, named


class Program:
    """A model that `vitrail.compile` has made ready to call. Threads may call it at the same time."""

    def __init__(self, session: _native.Session) -> None:
        self._session = session
        self.inputs = [TensorInfo(*port) for port in session.inputs()]
        self.outputs = [TensorInfo(*port) for port in session.outputs()]

    def __call__(self, /, *arrays: object, **named: object) -> "list[NDArray[Any]]":
        """Runs the model, and returns its outputs in order, as NumPy arrays.

        The inputs are NumPy or DLPack arrays, by position, by name, or in one dict. A contiguous one is not
        copied. A wrong name, type or shape raises `UserError`.
        """
        return self._session.run(*_arguments(arrays, named))

    def health(self, /, *arrays: object, **named: object) -> list[ProductHealth]:
        """How each product on the hardware would fare in the next call, given the inputs of that call.

        It compiles a program of its own, and changes no later call's noise or gains.
        """
        return cast(list[ProductHealth], json.loads(self._session.health(*_arguments(arrays, named))))

    def explain(
        self,
        inputs: Mapping[str, object] | None = None,
        *,
        sizes: Mapping[str, int] | None = None,
        measure: bool = False,
    ) -> str:
        """Describes the program for these inputs: its fused groups, tiles, schedule and memory.

        Inputs that are left out are zeros, with `sizes` for their dynamic dimensions. With `measure`, it runs
        the model, and shows measured times beside the modelled ones.
        """
        return self._session.explain(dict(inputs or {}), dict(sizes or {}), measure)

    @property
    def compilations(self) -> int:
        """How many programs have been compiled for the model so far, or loaded from the cache."""
        return self._session.compilations()

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(info.name for info in infos) for infos in (self.inputs, self.outputs))
        return f"<vitrail.Program ({inputs}) -> ({outputs})>"


def compile(
    model: ModelSource,
    *,
    precision: str = "fp32",
    device: str = "cpu",
    threads: int | None = None,
    hardware: str | os.PathLike[str] | None = None,
    set: Overrides | None = None,
    seed: int = 0,
) -> Program:
    """Compiles an ONNX model, given as a path, as a file's bytes or as an `onnx.ModelProto`.

    A model with dynamic dimensions is checked now, and compiled when it is first called. A bad file or option
    raises `UserError`, which lists all unsupported operators at once.

    Args:
        precision: "fp32" keeps the model's own types; "bf16" rounds the operands of fp32 products.
        device: "cpu".
        threads: By default, one for each core that the process may use.
        hardware: Photonic hardware to run the matrix products on: a preset's name or a file.
        set: Overrides of the hardware's keys, as in `{"core.adc_bits": 8}`.
        seed: Decides the hardware's noise. Each call has fresh noise, and their sequence repeats.
    """
    options = _native.Options(
        precision,
        device,
        threads,
        None if hardware is None else os.fspath(hardware),
        seed,
        override_texts(set),
    )
    if isinstance(model, str | os.PathLike):
        return Program(_native.Session.read(model, options))
    if isinstance(model, bytes | bytearray | memoryview):
        return Program(_native.Session.parse(bytes(model), options))
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"the model must be a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
    return Program(_native.Session.parse(model.SerializeToString(), options))
