"""One matrix product on simulated hardware."""

import numpy as np
from onnx import numpy_helper, parser

import vitrail


def product_on(hardware, weights, **options):
    """A program that multiplies rows by `weights`."""
    depth, columns = weights.shape
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 18]> '
        f"product (float[N, {depth}] x) => (float[N, {columns}] y) {{ y = MatMul(x, w) }}"
    )
    model.graph.initializer.append(numpy_helper.from_array(weights.astype(np.float32), "w"))
    program = vitrail.compile(model, hardware=hardware, **options)
    return lambda x: program(x.astype(np.float32))[0].astype(np.float64)


def levels(shape, seed, bits=8):
    """Rows on a converter's levels, each with a peak of 1, so that scaling and rounding change nothing."""
    values = np.random.default_rng(seed).standard_normal(shape)
    codes = 2 ** (bits - 1) - 1
    return np.round(values / np.abs(values).max(axis=-1, keepdims=True) * codes) / codes
