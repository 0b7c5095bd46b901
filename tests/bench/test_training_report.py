from bench.training.case import NAMED_SHAPES, Case
from bench.training.race import Race, Result
from bench.training.report import markdown, state_bytes

MIB = 2**20
TINY = NAMED_SHAPES["tiny"]


def race(steps_s):
    peak = state_bytes(TINY) + 30 * MIB
    results = {name: Result(20 * MIB, peak, 1.5, 0.25, steps) for name, steps in steps_s.items()}
    return Race(Case(TINY, "fp32", 2), results, "A processor", flops_per_step=1e9, peak_flops=4e9)


def test_the_state_is_16_bytes_for_each_of_gpt2s_weights():
    positions_left_out = (1024 - 256) * 768
    assert state_bytes(NAMED_SHAPES["gpt2"]) == 16 * (124_439_808 - positions_left_out)


def test_ratios_are_of_medians_and_to_the_best_peer():
    races = [
        race({"vitrail": [1, 1, 9], "torch-eager": [3], "jax": [2]}),
        race({"vitrail": [0.5], "torch-eager": [4], "jax": [5]}),
    ]
    text = markdown(races, [race({"vitrail": [2], "no-fusion": [5]})])
    assert "| 1,000.0 | 3,000.0 | 2,000.0 | 2.00x | 25% of 4 GFLOP/s |" in text
    assert "Geometric mean 4.00x, lowest 2.00x." in text
    assert "| 1.50 / 0.25 |" in text
    assert "| 42 / 10 |" in text
    assert "| 5,000.0 (2.50x) |" in text
