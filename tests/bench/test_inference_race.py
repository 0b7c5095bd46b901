import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from bench.inference.case import Case, Files
from bench.inference.contestant import Contestants
from bench.inference.export import exported
from bench.inference.race import Race, Referee, Result, Rules


@pytest.fixture(scope="module")
def contestants():
    with Contestants(threads=1, tuned_malloc=True) as running:
        yield running


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return exported("trivial", 1, tmp_path_factory.mktemp("store"))


@pytest.fixture
def spoilt(sound, tmp_path):
    return Files(shutil.copytree(sound.folder, tmp_path / "copy"))


def result_of(contestants, files, precision="fp32"):
    race = Race(Case("trivial", 1, precision, threads=1), 0, None, {"onnxruntime": Result()})
    Referee(race, files, Rules(rounds=2, turn_s=0, inductor_cache=None), contestants).run()
    return race.results["onnxruntime"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [(lambda y: y * 1.001, "off by 0.001"), (lambda y: y * np.nan, "off by nan"), (np.squeeze, "shape")],
)
def test_a_wrong_output_is_not_timed(contestants, spoilt, spoil, complaint):
    np.save(spoilt.expected, spoil(np.load(spoilt.expected)))
    # This contestant runs fp32 when asked for bf16, and so is held to fp32's bound.
    result = result_of(contestants, spoilt, "bf16")
    assert complaint in result.failure
    assert result.turns_s == []
    assert result.call_s is None


def test_a_contestant_that_failed_runs_the_next_case(contestants, sound, spoilt):
    spoilt.onnx.write_text("not a model")
    assert "model.onnx" in result_of(contestants, spoilt).failure
    result = result_of(contestants, sound)
    assert (result.failure, result.error, len(result.turns_s)) == (None, 0, 2)


@pytest.mark.parametrize(("huge_bytes", "order"), [(1 << 29, "aabbababab"), (0, "aaaaabbbbb")])
def test_contestants_take_turns_unless_the_input_is_huge(contestants, sound, monkeypatch, huge_bytes, order):
    monkeypatch.setattr("bench.inference.race.HUGE_INPUT_BYTES", huge_bytes)
    letters = {"onnxruntime": "a", "openvino": "b"}
    race = Race(Case("trivial", 1, "fp32", threads=1), 0, None, {name: Result() for name in letters})
    watched = Mock(wraps=contestants)
    Referee(race, sound, Rules(rounds=2, turn_s=0, inductor_cache=None), watched).run()
    assert "".join(letters[call.args[0]] for call in watched.ask.call_args_list) == order
    assert not any(result.failure for result in race.results.values())
