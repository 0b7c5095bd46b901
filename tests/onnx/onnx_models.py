"""Builds small ONNX models, and runs them with Vitrail and with ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper, parser

import vitrail

IR_VERSION = 10


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def ints(*values):
    return np.array(values, dtype=np.int64)


def parse(text, opset=18, **initializers):
    """A model from ONNX's text syntax: a graph without a name, then any functions of the domain `local`."""
    model = parser.parse_model(
        f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "local": 1]> graph {text}'
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v), name) for name, v in initializers.items()
    )
    return model


def single_node(op, opset, operands, outputs=1, dynamic=False, **attributes):
    """A model named "subject" whose first operand is its input `x`. The others are constants, or None."""
    x, *constants = operands
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    results = [f"y{i}" for i in range(outputs)]
    shape = [None] * x.ndim if dynamic else x.shape
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *names], results, name="subject", **attributes)],
        "graph",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), shape)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [
            numpy_helper.from_array(np.asarray(v), name)
            for name, v in zip(names, constants, strict=True)
            if name
        ],
    )
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", opset)])


def run_node(op, operands, opset=18, **settings):
    return vitrail.compile(single_node(op, opset, operands, **settings))(operands[0])


def peer_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def assert_close(outputs, expected, tolerance=2e-5):
    for output, reference in zip(outputs, expected, strict=True):
        assert (output.dtype, output.shape) == (reference.dtype, reference.shape)
        np.testing.assert_allclose(output, reference, rtol=tolerance, atol=tolerance)


def assert_agrees_with_peer(model, *calls):
    """Each call is a dict of inputs. Returns the program."""
    program = vitrail.compile(model)
    peer = peer_session(model)
    for inputs in calls:
        assert_close(program(inputs), peer.run(None, inputs))
    return program
