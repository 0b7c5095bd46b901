"""Operators whose signature or meaning changed, and cases that ONNX's own tests lack, against ONNX Runtime.

Each model has dynamic dimensions, and is run at two batch sizes: first with fixed sizes, then with symbols.
"""

import numpy as np
import pytest
from onnx_models import assert_agrees_with_peer, ints, normal, single_node

X = normal(2, 4, 6, 5)
BYTES = np.random.default_rng(0).integers(0, 256, X.shape, dtype=np.uint8)
NOTHING = np.zeros(0, np.float32)
REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]
COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
CHANNELS = [normal(4, seed=1), normal(4, seed=2), normal(4, seed=3), 1 + normal(4, seed=4) ** 2]
WEIGHT = normal(6, 2, 3, 2)
REGIONS = np.array([[0, 0, 4, 5], [1.2, 0.7, 3.1, 2.9], [-1, 2, 6, 7]], np.float32)


def floats(*values):
    return np.array(values, np.float32)


def signed_bytes(*shape):
    return np.random.default_rng(1).integers(-60, 60, shape, dtype=np.int8)


def case(op, opset, *operands, **settings):
    return pytest.param(op, opset, operands, settings, id=f"{op}-{opset}")


CASES = [
    *[
        case(op, opset, X, **axis)
        for op in ("Softmax", "LogSoftmax", "Hardmax")
        for opset in (11, 13)
        for axis in ({}, {"axis": 2})
    ],
    *[case(f"Reduce{kind}", 11, np.abs(X), axes=[-1, 1], keepdims=0) for kind in REDUCTIONS],
    case("ReduceSum", 13, X, ints(2)),
    case("ReduceSum", 13, X, noop_with_empty_axes=1),
    case("ReduceMean", 17, X),
    case("ArgMax", 11, X, axis=-2, keepdims=0),
    case("ArgMin", 12, np.round(X), axis=1, select_last_index=1),
    case("Squeeze", 11, X[:, :1, :, :1], axes=[-1]),
    case("Squeeze", 11, X[:, :1, :, :1]),
    case("Unsqueeze", 11, X, axes=[-1, 1]),
    case("Flatten", 11, X, axis=-1),
    case("Reshape", 11, X, ints(0, -1, 3)),
    case("Shape", 15, X, start=-3, end=-1),
    case("Split", 11, X, outputs=2, axis=2, split=[1, 5]),
    case("Split", 11, X, outputs=3, axis=2),
    case("Split", 13, X, ints(3, 0, 2), outputs=3, axis=-1),
    case("Split", 18, X, outputs=3, axis=-1, num_outputs=3),
    case("Slice", 9, X, starts=[1, -4], ends=[2**63 - 1, -1], axes=[1, 2]),
    case("Slice", 11, X, ints(-1, 1), ints(-(2**63), 99), ints(2, 3), ints(-2, 3)),
    case("Pad", 10, X, pads=[0, 0, 1, 2, 0, 0, 2, 1], value=1.5),
    case("Pad", 11, X, ints(0, 0, -1, 2, 0, 1, 2, -3), np.float32(2)),
    case("Pad", 13, X, ints(0, 0, 1, 2, 0, 0, 3, 1), mode="reflect"),
    case("Clip", 10, X, min=-0.5, max=0.25),
    case("Clip", 11, X, None, np.float32(0.25)),
    case("TopK", 9, X, outputs=2, k=2),
    case("TopK", 11, X, ints(3), outputs=2, axis=1, largest=0),
    case("Dropout", 11, X, ratio=0.3),
    case("Pow", 12, X, np.int64(3)),
    case("Gather", 11, X, ints(-1, 0, 2), axis=2),
    case("Scatter", 10, X, np.ones((1, 2, 1, 2), np.int64), normal(1, 2, 1, 2), axis=2),
    case("OneHot", 11, ints(0, -1, 2, 7).reshape(2, 2), np.float32(4), floats(-1, 3), axis=1),
    case("DepthToSpace", 11, X, blocksize=2, mode="CRD"),
    case("SpaceToDepth", 11, X[..., :4], blocksize=2),
    case("Gemm", 11, X[:, 0, 0], normal(3, 5), normal(1, 3), transB=1, alpha=0.5, beta=2.0),
    case("Einsum", 12, X, normal(5, 3), equation="...ij,jk->...ki"),
    case("BatchNormalization", 11, X, *CHANNELS, epsilon=0.01),
    case("BatchNormalization", 14, X, *CHANNELS, outputs=3, training_mode=1),
    case("InstanceNormalization", 11, X, *CHANNELS[:2]),
    case("GroupNormalization", 21, X, *CHANNELS[:2], num_groups=2),
    case("Conv", 11, X, WEIGHT, normal(6), group=2, strides=[2, 2], auto_pad="SAME_LOWER"),
    case("Conv", 11, X, WEIGHT, group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
    case("ConvTranspose", 11, X, normal(4, 3, 3, 3), group=2, strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", 11, X, normal(4, 3, 3, 3), strides=[2, 2], output_shape=[12, 8]),
    case("MaxPool", 11, X, outputs=2, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
    case("MaxPool", 12, BYTES, kernel_shape=[2, 2], auto_pad="SAME_UPPER"),
    case("AveragePool", 11, X, kernel_shape=[3, 3], pads=[1, 0, 1, 1], count_include_pad=1),
    case("LpPool", 11, X, kernel_shape=[2, 2], p=3),
    case("Upsample", 7, X, scales=[1.0, 1.0, 2.0, 3.0]),
    case("Upsample", 9, X, floats(1, 1, 2, 2), mode="linear"),
    case("Resize", 10, X, floats(1, 1, 1.5, 2)),
    case("Resize", 10, X, floats(1, 1, 0.5, 0.8), mode="linear"),
    case(
        "Resize", 11, X, NOTHING, floats(1, 1, 0.5, 2), coordinate_transformation_mode="tf_half_pixel_for_nn"
    ),
    *[
        case("Resize", 11, X, NOTHING, floats(1, 1, 1.5, 0.6), mode=mode, coordinate_transformation_mode=way)
        for mode in ("linear", "cubic")
        for way in COORDINATES
    ],
    case("RoiAlign", 11, X, REGIONS, ints(0, 1, 1), output_height=2, output_width=3),
    case("RoiAlign", 16, X, REGIONS, ints(0, 1, 1), output_height=2, sampling_ratio=2, spatial_scale=0.5),
    case("MaxRoiPool", 11, X, np.insert(REGIONS, 0, [1, 0, 1], axis=1), pooled_shape=[2, 3]),
    case("QuantizeLinear", 11, X, np.float32(0.02), np.int8(3)),
    case("DequantizeLinear", 13, BYTES, CHANNELS[3], np.arange(4, dtype=np.uint8)),
    case("MatMulInteger", 11, BYTES, signed_bytes(5, 3), np.uint8(120), signed_bytes(3)),
    case("ConvInteger", 11, BYTES, BYTES[:, :, :2, :2], np.uint8(120), np.uint8(7), pads=[1, 1, 0, 0]),
    case(
        "QLinearConv",
        11,
        BYTES,
        np.float32(0.03125),
        np.uint8(99),
        signed_bytes(3, 4, 2, 2),
        floats(0.5, 0.25, 0.125),
        np.zeros(3, np.int8),
        np.float32(2),
        np.uint8(128),
        np.int32([100, -2000, 3]),
        pads=[1, 0, 0, 1],
    ),
    case("DFT", 17, X[..., :2], axis=2, inverse=1),
    case("Det", 11, X[:, :, :5]),
]


@pytest.mark.parametrize(("op", "opset", "operands", "settings"), CASES)
def test_operator_agrees_with_onnx_runtime(op, opset, operands, settings):
    x = operands[0]
    model = single_node(op, opset, operands, dynamic=True, **settings)
    assert_agrees_with_peer(model, {"x": x}, {"x": np.concatenate([x, x[:1]])})
