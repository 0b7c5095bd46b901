import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from small_models import layer, layer_inputs

import vitrail
from bench.photonic import accuracy, report
from bench.photonic.accuracy import Outcome
from bench.photonic.variants import GROUPS
from bench.training.case import NAMED_SHAPES, Case
from bench.training.contestant import FORWARD_CHIP, on_hardware
from bench.training.peers.aihwkit_peer import analog_layer
from bench.training.race import Race, Result

MIB = 2**20


def bench(root, *flags):
    command = [sys.executable, "-m", "bench", *map(str, flags)]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


def test_the_analog_peer_simulates_the_same_chip(pytestconfig):
    """With weights that 8 bits hold exactly, since the peer does not round them."""
    width = 256
    weight = np.random.default_rng(0).choice(np.float32([-1, 1]), (width, width)) / 16
    inputs = layer_inputs(200, width)
    inputs["x"] **= 3  # It seldom clips then.
    exact = inputs["x"] @ weight
    ours = vitrail.compile(layer(weight=weight), hardware=pytestconfig.rootpath / FORWARD_CHIP)(**inputs)[0]
    torch.manual_seed(0)
    theirs = analog_layer(torch.nn.Parameter(torch.tensor(weight.T)), None)(torch.tensor(inputs["x"]))
    assert (theirs.detach().numpy() - exact).std() == pytest.approx((ours - exact).std(), rel=0.03)


def test_races_the_analog_peer_and_a_core(pytestconfig, tmp_path):
    case = ["--shapes", "1,24,3,10,31,3", "--rounds", 2, "--turn", 0, "--json", tmp_path / "out.json"]
    done = bench(
        pytestconfig.rootpath, "photonic", *case, "--contestants", "aihwkit-eager", "--hardware", "rns"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| rns |") == 3
    measurements = json.loads((tmp_path / "out.json").read_text())["photonic"]
    [peers], [cores] = measurements["peers"], measurements["cores"]
    assert list(peers["results"]) == ["vitrail", on_hardware(FORWARD_CHIP), "aihwkit-eager"]
    assert list(cores["results"]) == ["vitrail", "vitrail@rns"]


def test_ratios_are_to_the_best_analog_peer_and_to_our_digital_step():
    def race(**results):
        return Race(Case(NAMED_SHAPES["tiny"], "fp32", 2), results)

    def result(step_s, used_mib=10):
        return Result(20 * MIB, (20 + used_mib) * MIB, 1.5, 0.25, [step_s])

    peers = {"torch-eager": result(3), "aihwkit-eager": result(9), "aihwkit-compile": result(8)}
    text = report.markdown(
        [race(vitrail=result(1), **{on_hardware(FORWARD_CHIP): result(2)}, **peers)],
        [race(vitrail=result(2), **{on_hardware("rns"): result(3, 12)})],
    )
    assert "| 9,000.0 | 8,000.0 | 4.00x |" in text
    assert "| rns | 3,000.0 (1.50x) |" in text
    assert "| rns | 12 (1.20x) |" in text


def test_the_sweep_shows_divergence_as_it_happened():
    text = accuracy.markdown(
        {
            "digital": Outcome([(250, 2.5), (500, 2.0)]),
            "4-bit": Outcome([(250, 2.8)], diverged_at=312),
            "5-bit": Outcome([(250, 2.6), (500, 3.0)]),
            "6-bit": Outcome([(250, 2.5), (500, 2.04)]),
        }
    )
    assert text.count("###") == 1
    assert "| 4-bit |  |  | not finite at step 312; best 2.800 at step 250 |" in text
    assert "| 5-bit | 3.000 | 1.500 | rose again; best 2.600 at step 250 |" in text
    assert "| 6-bit | 2.040 | 1.020 | none |" in text


def test_a_sweep_runs_in_parts_and_records_a_divergence(pytestconfig, tmp_path):
    (tmp_path / "text").write_text("light passes through the glass " * 100)

    def sweep(variant, flags):
        """The program is Vitrail with further flags, which make the run very small."""
        program = tmp_path / "program"
        small = "--layers 1 --width 16 --heads 1 --context 8 --batch 2"
        program.write_text(f'#!/bin/sh\nexec build/vitrail "$@" {small} {flags}\n')
        program.chmod(0o755)
        paths = ["--data", tmp_path / "text", "--out", tmp_path / "out", "--program", program]
        return bench(pytestconfig.rootpath, "accuracy", *paths, "--steps", 4, "--variants", variant)

    assert "digital: training" in sweep("digital", "").stderr
    refused = sweep("5-bit", "--set core.adc_bits=-1")
    assert refused.returncode == 1
    assert "5-bit stopped with status 2" in refused.stderr
    done = sweep("5-bit", "--lr 1e30 --set placement.attention=false")
    assert done.returncode == 0, done.stderr
    assert "digital: training" not in done.stderr
    assert "| 1.000 | none |" in done.stdout
    assert "| 5-bit |  |  | not finite at step 2 |" in done.stdout


@pytest.mark.parametrize("name", [name for group in GROUPS.values() for name in group])
def test_each_variant_is_valid_hardware(pytestconfig, name):
    _, hardware, *settings = accuracy.VARIANTS[name].flags()
    command = [pytestconfig.rootpath / "build/vitrail", "hardware", "show", hardware, *settings]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
