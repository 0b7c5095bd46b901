"""The standard `onnx.backend` interface. Pass this module wherever a backend is wanted.

Keywords that `vitrail.compile` knows are passed on to it. Others are ignored, as the interface's callers
expect. Only `run_node` needs the onnx package.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from vitrail._native import UserError
from vitrail.program import ModelSource, Program, compile

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from onnx import NodeProto

_OPTIONS = inspect.signature(compile).parameters.keys() - {"model", "device"}


class Outputs(tuple["NDArray[Any]", ...]):
    """A model's outputs, by position or by name."""

    names: list[str]

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if isinstance(key, str):
            return dict(zip(self.names, self, strict=True))[key]
        return super().__getitem__(key)


class BackendRep:
    """A prepared model."""

    def __init__(self, program: Program) -> None:
        self.program = program

    def run(self, inputs: object, **_: Any) -> Outputs:
        """Takes the inputs as a list, a dict, or one array."""
        if isinstance(inputs, Mapping):
            outputs = Outputs(self.program(dict(inputs)))
        else:
            outputs = Outputs(self.program(*(inputs if isinstance(inputs, list | tuple) else [inputs])))
        outputs.names = [info.name for info in self.program.outputs]
        return outputs


def supports_device(device: str) -> bool:
    return device.partition(":")[0].upper() == "CPU"


def is_compatible(model: ModelSource, device: str = "CPU", **options: Any) -> bool:
    """Whether `prepare` takes the model."""
    try:
        prepare(model, device, **options)
    except UserError:
        return False
    return True


def prepare(model: ModelSource, device: str = "CPU", **options: Any) -> BackendRep:
    known = {name: options[name] for name in _OPTIONS & options.keys()}
    return BackendRep(compile(model, device=device.partition(":")[0].lower(), **known))


def run_model(model: ModelSource, inputs: object, device: str = "CPU", **options: Any) -> Outputs:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: "NodeProto",
    inputs: Sequence[object] | Mapping[str, object],
    device: str = "CPU",
    outputs_info: object = None,
    **options: Any,
) -> Outputs:
    """Runs one operator, at `opset_version` or else the newest. The outputs' types are inferred."""
    import numpy as np
    from onnx import defs, helper

    names = [name for name in node.input if name]
    if not isinstance(inputs, Mapping):
        if len(inputs) != len(names):
            raise UserError(f"the {node.op_type} node has {len(names)} inputs, and was given {len(inputs)}")
        inputs = dict(zip(names, inputs, strict=True))
    arrays = {name: np.asarray(value) for name, value in inputs.items()}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid(node.domain, options.get("opset_version", defs.onnx_opset_version()))
    model = helper.make_model(helper.make_graph([node], "node", declared, results), opset_imports=[opset])
    return run_model(model, arrays, device, **options)
