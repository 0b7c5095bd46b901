"""The `custom` core against NumPy, and as `calibrate` writes it."""

import os
import subprocess

import numpy as np
import pytest
from one_product import levels, product_on

BLOCK = 32
X = levels((2000, BLOCK), seed=1)
W = levels((48, BLOCK), seed=2).T
Z = X @ W


@pytest.fixture
def core(tmp_path):
    def with_curves(weights=W, more="", **curves):
        path = tmp_path / "chip.toml"
        lines = "\n".join(f"{key} = {value!r}" for key, value in curves.items())
        path.write_text(
            f"[core]\nkind = 'custom'\nblock = {BLOCK}\ncolumns = 16\ninput_bits = 8\nweight_bits = 8\n"
            f"{more}\n[custom]\n{lines}"
        )
        return product_on(path, weights)

    return with_curves


def test_formulas_see_their_variables(core):
    product = core(
        input="sin(x * pi / 2) * (1 - 0.2 * channel / block)",
        weight="if(w < 0, 0.9 * w, w) + 0.001 * port",
        readout="8 * tanh(z / 8) + 0.1 * x_sum - 0.2 * w_sum + 0.3 * x_norm - 0.4 * w_norm",
    )
    inputs = np.sin(X * np.pi / 2) * (1 - 0.2 * np.arange(BLOCK) / BLOCK)
    of_rows = 0.1 * X.sum(1) + 0.3 * np.linalg.norm(X, axis=1)
    of_columns = 0.2 * W.sum(0) + 0.4 * np.linalg.norm(W, axis=0)
    weights = np.where(W < 0, 0.9 * W, W) + 0.001 * (np.arange(48) % 16)
    expected = 8 * np.tanh(inputs @ weights / 8) + of_rows[:, None] - of_columns
    np.testing.assert_allclose(product(X), expected, atol=2e-3)


@pytest.mark.parametrize("points", [9, 1023])
def test_tables_interpolate_and_hold_their_ends(core, tmp_path, points):
    even = np.linspace(-1, 1, points)
    uneven = np.sin(even * np.pi / 2)
    measured = np.tanh(even) + np.random.default_rng(3).normal(0, 1 / points, points)
    np.savetxt(tmp_path / "dac.csv", np.c_[even, measured], delimiter=";", header="x;light")
    product = core(
        input="dac.csv",
        weight=np.c_[uneven, even].tolist(),
        readout=np.c_[2 * even, 2 * measured].tolist(),
    )
    sums = np.interp(X, even, measured) @ np.interp(W, uneven, even)
    assert np.abs(sums).max() > 2
    slope = np.abs(np.diff(measured) / np.diff(even)).max()
    np.testing.assert_allclose(product(X), np.interp(sums, 2 * even, 2 * measured), atol=1e-3 * slope)


@pytest.mark.parametrize(
    ("curves", "variance"),
    [
        ({"input_noise": "0.05 * x"}, (0.05 * X) ** 2 @ W**2),
        ({"weight_noise": 0.05}, 0.05**2 * (X**2).sum(1, keepdims=True)),
        ({"weight_noise": "0.05 * sqrt(abs(w))"}, 0.05**2 * X**2 @ np.abs(W)),
        ({"readout_noise": [[0, 0.1], [2, 0.3]]}, np.interp(Z, [0, 2], [0.1, 0.3]) ** 2),
        ({"readout_noise": 0.1, "more": "[recipe]\nreads = 4"}, 0.1**2 / 4),
    ],
)
def test_noise_has_its_variance(core, curves, variance):
    noise = (core(**curves)(X) - Z) / np.sqrt(variance)
    assert noise.mean() == pytest.approx(0, abs=0.02)
    assert noise.var() == pytest.approx(1, abs=0.03)


def test_columns_share_an_inputs_noise_but_not_a_weights(core):
    twins = np.repeat(W[:, :1], 2, axis=1)
    for curve, expected in [("input_noise", 1), ("weight_noise", 0)]:
        noise = core(twins, **{curve: 0.05})(X) - X @ twins
        assert np.corrcoef(noise.T)[0, 1] == pytest.approx(expected, abs=0.08)


def test_mismatch_belongs_to_the_device_and_the_chip(core):
    def errors(chip):
        more = f"[fabrication]\nchip_seed = {chip}"
        product = core(np.ones((BLOCK, 32)), more, weight="w * (1 + 0.1 * mismatch)")
        first = product(np.eye(BLOCK))
        np.testing.assert_array_equal(first, product(np.eye(BLOCK)))
        np.testing.assert_array_equal(first[:, :16], first[:, 16:])
        return (first[:, :16].ravel() - 1) / 0.1

    one, other = errors(1), errors(2)
    assert one.std() == pytest.approx(1, abs=0.1)
    assert np.corrcoef(one, other)[0, 1] == pytest.approx(0, abs=0.15)


def test_a_calibrated_file_answers_as_the_chip_did(tmp_path):
    step = 2 / 31
    noise = np.sqrt(0.03**2 + (0.04 * Z) ** 2) * np.random.default_rng(4).standard_normal(Z.shape)
    chip = step * np.clip(np.round((1.15 * Z - 0.1 + noise) / step), -31, 31)
    sample = np.c_[Z.ravel(), chip.ravel()][:20000]
    np.savetxt(tmp_path / "lab.csv", sample, fmt="%.4f", delimiter=",", header="expected,measured")
    command = [
        os.environ["VITRAIL_PROGRAM"],
        "hardware",
        "calibrate",
        tmp_path / "lab.csv",
        f"--block={BLOCK}",
    ]
    (tmp_path / "chip.toml").write_bytes(subprocess.check_output(command, timeout=60))
    model = product_on(tmp_path / "chip.toml", W)(X)

    np.testing.assert_allclose(np.unique(model.round(4)), np.unique(chip), atol=2e-4)
    assert np.mean(np.abs(model) > 1.99) == pytest.approx(np.mean(np.abs(chip) > 1.99), rel=0.02)
    for low in np.arange(-2, 2, 0.5):
        chosen = (low <= Z) & (low + 0.5 > Z)
        ours, theirs = (model - 1.15 * Z)[chosen], (chip - 1.15 * Z)[chosen]
        assert ours.mean() == pytest.approx(theirs.mean(), abs=0.005)
        assert ours.std() == pytest.approx(theirs.std(), rel=0.05)
