"""examples/hardware/aihwkit.toml beside IBM's aihwkit itself.

Its tile in plain PyTorch runs here. The compiled one is tied to the PyTorch that its wheel was built with.
"""

from pathlib import Path

import numpy as np
import pytest
import torch
from aihwkit.nn import AnalogLinear
from aihwkit.simulator.configs import BoundManagementType, TorchInferenceRPUConfig
from one_product import product_on

HARDWARE = Path(__file__).parents[2] / "examples/hardware/aihwkit.toml"
OUT_BOUND = 12


def on_aihwkit(x, weights, scales_columns=False, **forward):
    config = TorchInferenceRPUConfig()
    config.forward.bound_management = BoundManagementType.NONE
    for name, value in forward.items():
        setattr(config.forward, name, value)
    if scales_columns:
        config.mapping.weight_scaling_omega = 1.0
        config.mapping.weight_scaling_columnwise = True
    torch.manual_seed(0)
    layer = AnalogLinear(*weights.shape, bias=False, rpu_config=config).eval()
    layer.set_weights(torch.tensor(weights.T, dtype=torch.float32))
    with torch.no_grad():
        return layer(torch.tensor(x, dtype=torch.float32)).double().numpy()


def operands(depth):
    """Each column of each tile has a peak of 1, so that Vitrail's scaling of weights changes nothing."""
    random = np.random.default_rng(depth)
    weights = random.uniform(-1, 1, (depth, 128))
    weights[::512] = 1
    return random.standard_normal((4000, depth)), weights


@pytest.mark.parametrize("depth", [300, 1024])
def test_without_noise_the_readings_are_the_same(depth):
    x, weights = operands(depth)
    weights *= np.random.default_rng(0).uniform(0.01, 3, 128)
    theirs = on_aihwkit(x, weights, scales_columns=True, out_noise=0.0)
    ours = product_on(HARDWARE, weights, set={"custom.readout_noise": "none"})(x)
    # The order of an fp32 sum may flip a rounding.
    assert np.mean(np.isclose(ours, theirs, rtol=1e-5, atol=1e-5)) > 0.998


@pytest.mark.parametrize("input_noise", [0, 0.01])
def test_the_errors_have_the_same_statistics(input_noise):
    x, weights = operands(512)
    weights[:, 64:] = np.sign(weights[:, 64:])  # So that many readings clip.
    scale = np.abs(x).max(axis=1, keepdims=True)
    exact = x @ weights / scale
    theirs = on_aihwkit(x, weights, inp_noise=input_noise) / scale
    overrides = {"custom.input_noise": input_noise} if input_noise else {}
    ours = product_on(HARDWARE, weights, set=overrides)(x) / scale

    def statistics(readings):
        error = (readings - exact)[np.abs(exact) < OUT_BOUND - 1]
        clipping = np.mean(np.abs(readings) > OUT_BOUND - 0.01)
        return error.mean(), error.var(), np.mean(error**4) / error.var() ** 2, clipping

    (mean, variance, kurtosis, clipping), expected = statistics(ours), statistics(theirs)
    assert expected[3] > 0.03
    assert mean == pytest.approx(expected[0], abs=0.015 * np.sqrt(variance))
    assert variance == pytest.approx(expected[1], rel=0.02)
    assert kurtosis == pytest.approx(expected[2], abs=0.1)
    assert clipping == pytest.approx(expected[3], rel=0.02)
    assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=1e-6)
