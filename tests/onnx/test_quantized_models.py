"""Models as ONNX Runtime's quantiser writes them."""

import numpy as np
import onnx
import pytest
from onnx_models import normal, parse, peer_session
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import vitrail

NETWORK = """(float[n, 3, 8, 8] x) => (float[n, 5] y) {
    wide = Conv<pads = [1, 1, 1, 1]>(x, filters, bias)
    leaky = LeakyRelu<alpha = 0.2>(wide)
    gate = Sigmoid(leaky)
    gated = Mul(wide, gate)
    sum = Add(gated, leaky)
    chosen = Where(mask, sum, gated)
    joined = Concat<axis = 1>(chosen, gate)
    pooled = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(joined)
    means = GlobalAveragePool(pooled)
    flat = Flatten(means)
    logits = Gemm<transB = 1>(flat, weights, offsets)
    y = Softmax(logits)
}"""


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": normal(4, 3, 8, 8)}])

    def get_next(self):
        return next(self.batches, None)


def with_all_values_as_outputs(model):
    outputs = {output.name for output in model.graph.output}
    names = [node.output[0] for node in model.graph.node if node.output[0] not in outputs]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    return model


@pytest.mark.parametrize("activations", [QuantType.QInt8, QuantType.QUInt8])
def test_each_quantised_operator_is_within_one_step_of_onnx_runtime(activations, tmp_path):
    model = parse(
        NETWORK,
        17,
        filters=normal(4, 3, 3, 3) / 4,
        bias=normal(4),
        mask=normal(8, 8) > 0,
        weights=normal(5, 8) / 2,
        offsets=normal(5),
    )
    del model.opset_import[1]
    onnx.save(model, tmp_path / "float.onnx")
    quantization.quantize_static(
        tmp_path / "float.onnx",
        tmp_path / "bytes.onnx",
        Calibration(),
        quant_format=QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,  # Without VNNI, ONNX Runtime's sums saturate.
        activation_type=activations,
        extra_options={"ForceQuantizeNoInputCheck": True},
    )
    model = with_all_values_as_outputs(onnx.load(tmp_path / "bytes.onnx"))
    values = {"x": normal(2, 3, 8, 8)}
    results = peer_session(model).run(None, values)
    values |= zip((output.name for output in model.graph.output), results, strict=True)
    values |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    assert len({node.op_type for node in model.graph.node if node.domain == "com.microsoft"}) == 10

    # Each node runs on the peer's operands, so that a tie which rounds the other way does not spread.
    for node in model.graph.node:
        operands = [onnx.numpy_helper.from_array(values[name], name) for name in set(node.input)]
        output = onnx.helper.make_empty_tensor_value_info(node.output[0])
        graph = onnx.helper.make_graph([node], "alone", [], [output], operands)
        (result,) = vitrail.compile(onnx.helper.make_model(graph, opset_imports=model.opset_import))()
        expected = values[node.output[0]]
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        step = 1e-6 if expected.dtype == np.float32 else 1
        assert np.abs(result.astype(np.float64) - expected).max() <= step, node.op_type
