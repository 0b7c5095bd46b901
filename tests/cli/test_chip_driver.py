"""Training through a driver's library, and what happens when the library or its chip is wrong."""

import os
import statistics

import pytest
from chip_drivers import REFERENCE, exact_chip
from vitrail_cli import checkpoint_steps, metrics, outcome, refusal, train, train_arguments

VERY_SMALL = ("--layers", 1, "--width", 16, "--batch", 2, "--eval-batches", 1)
BRIEF = (*VERY_SMALL, "--steps", 8, "--checkpoint-every", 2, "--keep", 4)


@pytest.fixture(scope="module")
def chip(tmp_path_factory):
    return exact_chip(tmp_path_factory.mktemp("chip"))


@pytest.fixture(scope="module")
def unbroken(corpus, chip, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken") / "run"
    train(corpus, out, *BRIEF, "--hardware", chip)
    return outcome(out)


def test_a_very_small_model_learns_through_the_reference_as_on_the_fast_model(corpus, tmp_path):
    def losses(name, *flags):
        train(corpus, tmp_path / name, *VERY_SMALL, "--steps", 30, "--hardware", REFERENCE, *flags)
        return [line["loss"] for line in metrics(tmp_path / name)]

    driven, modelled = losses("driven"), losses("modelled", "--set", "driver.library=none")
    assert driven != modelled
    assert statistics.mean(driven[-10:]) < 0.7 * driven[0]
    assert statistics.mean(driven[-10:]) == pytest.approx(statistics.mean(modelled[-10:]), rel=0.03)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("load", "to load a tile in step 5: a heater is open"),
        ("stream", "to stream vectors in step 5: the laser is off"),
        ("read", "to read results in step 5: it gives no reason"),
        ("unwritten", "in step 5: it read nan"),
        ("codes", "in step 5: it read 511"),
    ],
)
def test_a_failing_driver_stops_a_run_that_then_resumes(corpus, chip, unbroken, tmp_path, fault, complaint):
    flags = (corpus, tmp_path / "run", *BRIEF, "--hardware", chip)
    stopped = train(*flags, status=1, env=os.environ | {"FAULT": fault})
    assert f"exact.so failed {complaint}" in stopped.stderr
    assert checkpoint_steps(tmp_path / "run") == [2, 4]
    assert metrics(tmp_path / "run")[-1]["step"] == 4
    train(*flags)
    assert outcome(tmp_path / "run") == unbroken


def test_a_chip_that_does_not_open_is_not_the_users_fault(corpus, chip, tmp_path):
    stopped = train(
        corpus, tmp_path / "run", "--hardware", chip, status=1, env=os.environ | {"FAULT": "open"}
    )
    assert "failed to open its chip: the cable is out" in stopped.stderr


@pytest.mark.parametrize(
    ("macros", "options", "complaint"),
    [
        (["-DVERSION=99"], "port=1", "has version 99 of the interface, and this Vitrail needs version 1"),
        (["-DWITHOUT_READ"], "port=1", "lacks vitrail_driver_read"),
        ([], "port=2", "there is no such chip"),
    ],
)
def test_refuses_the_wrong_driver(corpus, tmp_path, macros, options, complaint):
    hardware = exact_chip(tmp_path, *macros, options=options)
    line = refusal(*train_arguments(corpus, tmp_path / "run", "--hardware", hardware))
    assert "exact.so" in line
    assert complaint in line


@pytest.mark.parametrize("name", ["absent.so", "exact.toml"])
def test_refuses_a_file_that_is_no_library(corpus, chip, tmp_path, name):
    flags = ("--hardware", chip, "--set", f"driver.library={chip.with_name(name)}")
    line = refusal(*train_arguments(corpus, tmp_path / "run", *flags))
    assert "driver.library" in line
    assert name in line
