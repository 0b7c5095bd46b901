"""A core without noise, and its formula in NumPy, for the tests of each way into Vitrail."""

import numpy as np

BLOCK, INPUT_BITS, WEIGHT_BITS, ADC_BITS, GAIN = 16, 6, 5, 7, 2.0
NOISE = {"noise.readout_lsb": 1.0}


def write_core(folder):
    path = folder / "ideal.toml"
    path.write_text(
        f'[core]\nkind = "crossbar"\nblock = {BLOCK}\ninput_bits = {INPUT_BITS}\n'
        f"weight_bits = {WEIGHT_BITS}\nadc_bits = {ADC_BITS}\ngain = {GAIN}\n"
    )
    return path


def _converted(rows, bits):
    """Each row's levels, from -1 to 1, and its scale."""
    largest = np.float32(2 ** (bits - 1) - 1)
    scale = np.abs(rows).max(1, keepdims=True)
    codes = np.round(rows / np.where(scale > 0, scale, 1) * largest)
    return codes.astype(np.float64) / largest, scale.astype(np.float64)


def on_core(inputs, weights):
    """`inputs @ weights`, where the inputs stream and the weights stay."""
    inputs, weights = np.asarray(inputs, np.float32), np.asarray(weights, np.float32)
    largest = 2 ** (ADC_BITS - 1) - 1
    step = BLOCK / GAIN / largest
    total = 0
    for first in range(0, len(weights), BLOCK):
        x, x_scale = _converted(inputs[:, first : first + BLOCK], INPUT_BITS)
        w, w_scale = _converted(weights[first : first + BLOCK].T, WEIGHT_BITS)
        total += x_scale * w_scale.T * step * np.clip(np.round(x @ w.T / step), -largest, largest)
    return total


def convolved_on_core(image, filters):
    """Without padding or strides."""
    windows = np.lib.stride_tricks.sliding_window_view(np.asarray(image), filters.shape[2:], (2, 3))
    batch, _, rows, columns, *_ = windows.shape
    patches = windows.transpose(0, 2, 3, 1, 4, 5).reshape(batch * rows * columns, -1)
    sums = on_core(patches, np.asarray(filters).reshape(len(filters), -1).T)
    return sums.reshape(batch, rows, columns, -1).transpose(0, 3, 1, 2)


def assert_same_but_for_ties(actual, expected):
    """One ulp can flip a rounding, which moves a few results by a step. The core's own error moves all."""
    assert actual.shape == expected.shape
    error = np.abs(np.asarray(actual) - np.asarray(expected)) / np.abs(np.asarray(expected)).max()
    assert (error > 1e-5).mean() <= 0.01
    assert error.max() < 0.1
