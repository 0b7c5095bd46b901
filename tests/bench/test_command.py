import json
import subprocess
import sys

import pytest


@pytest.fixture
def bench(pytestconfig):
    def run(*flags):
        command = [sys.executable, "-m", "bench", *flags, "--rounds", "2", "--turn", "0"]
        return subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)

    return run


def test_races_an_ad_hoc_shape_against_a_peer_and_the_ablations(bench, tmp_path):
    ablated = ["no-tiling", "no-fusion", "no-schedule"]
    case = ["training", "--shapes", "1,24,3,10,31,3", "--precisions", "bf16"]
    done = bench(*case, "--contestants", "vitrail", "jax", *ablated, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| 1, 24, 3, 10, 31, 3 | bf16 |") == 4

    measurements = json.loads((tmp_path / "out.json").read_text())["training"]
    [race], [ablation] = measurements["races"], measurements["ablations"]
    assert {name: len(result["steps_s"]) for name, result in race["results"].items()} == {
        "vitrail": 2,
        "jax": 2,
    }
    assert list(ablation["results"]) == ["vitrail", *ablated]


def test_races_a_model_through_both_importers(bench, tmp_path):
    names = ["vitrail-onnx", "vitrail-torch", "onnxruntime", "openvino"]
    cases = ["inference", "--models", "minilm", "--batches", "1", "--store", tmp_path]
    done = bench(*cases, "--contestants", *names, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    assert "failed" not in done.stdout
    assert done.stdout.count("| minilm | 1 | bf16 |") == 2

    trivial, fp32, bf16 = json.loads((tmp_path / "out.json").read_text())["inference"]["races"]
    assert trivial["case"]["model"] == "trivial"
    for race in (fp32, bf16):
        assert {name: len(result["turns_s"]) for name, result in race["results"].items()} == dict.fromkeys(
            names, 2
        )
        assert race["peak_flops"] > 0


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--shapes huge", "neither a shape's name"),
        ("--shapes 1,8,2,0,5,1", "six positive sizes"),
        ("--shapes 1,8,3,4,5,1", "do not divide"),
        ("--batches 0", "not a positive size"),
        ("inference --contestants jax", "jax is not a contestant in inference"),
    ],
)
def test_rejects_wrong_flags(bench, flags, complaint):
    done = bench(*flags.split())
    assert done.returncode == 2
    assert complaint in done.stderr
