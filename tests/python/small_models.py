"""Small ONNX models, with what they should compute."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH = 24
WEIGHT = np.random.default_rng(0).standard_normal((WIDTH, WIDTH)).astype(np.float32)


def port(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def model_of(nodes, inputs, outputs, **constants):
    """A node is (operator, inputs, output). An output is a port or a name."""
    graph = helper.make_graph(
        [helper.make_node(operator, operands, [result]) for operator, operands, result in nodes],
        "model",
        inputs,
        [helper.make_empty_tensor_value_info(out) if isinstance(out, str) else out for out in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])


def layer(rows="rows", weight=WEIGHT):
    """Gives `product` = x @ weight, and `sum` = product + skip."""
    shape = [rows, len(weight)]
    nodes = [("MatMul", ["x", "weight"], "product"), ("Add", ["product", "skip"], "sum")]
    inputs = [port("x", shape), port("skip", shape)]
    return model_of(nodes, inputs, [port("product", shape), port("sum", shape)], weight=weight)


def layer_inputs(rows, width=WIDTH):
    random = np.random.default_rng(rows)
    return {name: random.standard_normal((rows, width), np.float32) for name in ("x", "skip")}


def check_layer(outputs, inputs, weight=WEIGHT):
    product = inputs["x"].astype(np.float64) @ weight
    for actual, expected in zip(outputs, [product, product + inputs["skip"]], strict=True):
        assert actual.dtype == np.float32
        np.testing.assert_allclose(actual, expected, atol=2e-6 * len(weight))


def identity(dtype, shape):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return model_of([("Identity", ["x"], "y")], [port("x", shape, element)], ["y"])
