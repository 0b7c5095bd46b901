import json
import subprocess
import sys

import pytest


@pytest.fixture
def bench(pytestconfig):
    def run(*flags):
        command = [sys.executable, "-m", "bench", "--rounds", "2", "--turn", "0", *flags]
        return subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)

    return run


def test_races_an_ad_hoc_shape_against_a_peer_and_the_ablations(bench, tmp_path):
    ablated = ["no-tiling", "no-fusion", "no-schedule"]
    case = ["--shapes", "1,24,3,10,31,3", "--precisions", "bf16"]
    done = bench(*case, "--contestants", "vitrail", "jax", *ablated, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| 1, 24, 3, 10, 31, 3 | bf16 |") == 4

    measurements = json.loads((tmp_path / "out.json").read_text())
    [race], [ablation] = measurements["races"], measurements["ablations"]
    assert {name: len(result["steps_s"]) for name, result in race["results"].items()} == {
        "vitrail": 2,
        "jax": 2,
    }
    assert list(ablation["results"]) == ["vitrail", *ablated]


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [
        ("huge", "neither a shape's name"),
        ("1,8,2,0,5,1", "six positive sizes"),
        ("1,8,3,4,5,1", "do not divide"),
    ],
)
def test_rejects_a_wrong_shape(bench, shape, complaint):
    done = bench("--shapes", shape)
    assert done.returncode == 2
    assert complaint in done.stderr
