"""A product through a driver's library, beside the same product on the core's fast model."""

import numpy as np
import pytest
from chip_drivers import EXACT_CORE, REFERENCE, exact_chip
from small_models import WEIGHT, layer, layer_inputs

import vitrail


def test_an_exact_chip_gives_the_models_result_at_any_size(tmp_path):
    (tmp_path / "model.toml").write_text(EXACT_CORE)
    driven = vitrail.compile(layer(), hardware=exact_chip(tmp_path))
    modelled = vitrail.compile(layer(), hardware=tmp_path / "model.toml")
    for rows in (0, 1, 37):
        inputs = layer_inputs(rows)
        np.testing.assert_allclose(driven(**inputs)[0], modelled(**inputs)[0], atol=1e-5)


def test_a_chip_is_never_sent_a_nan_and_the_result_keeps_it(tmp_path):
    inputs = layer_inputs(3)
    inputs["x"][1, 2] = np.nan
    product, _ = vitrail.compile(layer(), hardware=exact_chip(tmp_path))(**inputs)
    assert np.isnan(product[1]).all()
    assert np.isfinite(product[[0, 2]]).all()


def test_the_references_error_has_the_fast_models_mean_and_variance(tmp_path):
    (tmp_path / "model.toml").write_text(REFERENCE.read_text().partition("[driver]")[0])
    inputs = layer_inputs(2000)
    driven, modelled = (
        vitrail.compile(layer(), hardware=hardware)(**inputs)[0] - inputs["x"] @ WEIGHT
        for hardware in (REFERENCE, tmp_path / "model.toml")
    )
    assert not np.array_equal(driven, modelled)
    assert driven.std() == pytest.approx(modelled.std(), rel=0.02)
    assert driven.mean() == pytest.approx(modelled.mean(), abs=0.02 * float(modelled.std()))


def test_the_reference_repeats_with_its_seed():
    first, again, other = (
        vitrail.compile(layer(), hardware=REFERENCE, seed=seed)(**layer_inputs(5))[0] for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
