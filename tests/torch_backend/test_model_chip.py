"""What the graphs of one `torch.compile` call share on hardware, and how it is reported."""

import gc
import re

import pytest
import torch
from comparison import assert_agree, compiled
from ideal_core import NOISE, write_core
from torch import nn

from vitrail.torch_backend.model_chip import ModelChip

CONTROLLED = {"core.gain": 8, "recipe.gain_control": True}


@pytest.fixture
def core(tmp_path, observed):
    return write_core(tmp_path)


def clipping_layer():
    """With positive inputs, its sums are far past the ADC's range at the starting gain."""
    layer = nn.Linear(32, 8, bias=False)
    nn.init.uniform_(layer.weight)
    return layer


def error_of(function, layer, x):
    return float(((function(x) - layer(x)).norm() / layer(x).norm()).detach())


def test_gains_last_into_validation_and_other_sizes_but_not_into_another_call(core):
    layer, x = clipping_layer(), torch.rand(8, 32)
    function = compiled(layer, hardware=core, set=CONTROLLED)
    errors = [error_of(function, layer, x) for _ in range(10)]
    assert errors[0] > 0.4
    assert error_of(function, layer, x[:5]) < 0.1
    with torch.no_grad():
        assert error_of(function, layer, x) < 0.1
        assert error_of(compiled(layer, hardware=core, set=CONTROLLED), layer, x[:5]) > 0.4
        named = torch.compile(
            layer,
            backend="vitrail",
            fullgraph=True,
            dynamic=False,
            name="second",
            options={"hardware": core, "set": CONTROLLED},
        )
        assert error_of(named, layer, x) > 0.4
        torch.compiler.reset()
        assert error_of(function, layer, x) == errors[0]


def test_products_of_one_name_in_two_graphs_have_their_own_gains(core):
    loud, quiet = torch.rand(2, 32, 32), torch.randn(2, 32, 32) ** 3

    def broken(a, b):
        first = a[0] @ a[1]
        torch._dynamo.graph_break()
        return first, b[0] @ b[1]

    function = torch.compile(broken, backend="vitrail", options={"hardware": core, "set": CONTROLLED})
    alone = compiled(lambda a: a[0] @ a[1], hardware=core, set=CONTROLLED)
    for _ in range(10):
        assert torch.equal(function(loud, quiet)[0], alone(loud))


def test_drift_moves_once_for_each_step_however_many_graphs_there_are(core):
    x, weight = torch.randn(9, 32), nn.Parameter(torch.randn(32, 8))

    def broken(a):
        first = a @ weight
        torch._dynamo.graph_break()
        return first, a @ weight

    options = {"hardware": core, "set": {"drift.gain_per_step": 0.05, "drift.calibration_steps": 100}}
    function = torch.compile(broken, backend="vitrail", options=options)
    seen = set()
    for _ in range(3):
        first, second = function(x)
        (first + second).sum().backward()
        assert torch.equal(first, second)
        with torch.no_grad():
            assert torch.equal(function(x)[1], first)
        seen.add(first.detach().numpy().tobytes())
    assert len(seen) == 3


def test_a_chip_goes_with_its_graphs(core):
    def count():
        gc.collect()
        return sum(type(each) is ModelChip for each in gc.get_objects())

    before = count()
    compiled(torch.mm, hardware=core)(torch.randn(4, 4), torch.randn(4, 4))
    assert count() == before + 1
    torch.compiler.reset()
    assert count() <= before


def test_health_names_the_layer_that_clips_and_changes_no_result(core, capsys):
    model, x = nn.Sequential(clipping_layer()), torch.rand(8, 32)

    def results(health):
        total = torch.zeros(8, 8)
        function = compiled(
            lambda a: total.add_(model(a)), hardware=core, set=CONTROLLED | NOISE, health=health
        )
        with torch.no_grad():
            return [function(x).clone() for _ in range(11)]

    assert_agree(results(True), results(False), tolerance=1e-12)
    rows = re.findall(r"Health at call (\d+)\n.*\n0 +(\S+) to \S+ +(\S+)%", capsys.readouterr().err)
    (first, early_snr, early_clipping), (tenth, late_snr, _) = rows
    assert (first, tenth) == ("1", "10")
    assert float(early_clipping) > 90
    assert float(late_snr) > float(early_snr) + 10


def test_health_needs_hardware(observed):
    with pytest.raises(Exception, match='"health" needs "hardware"'):
        compiled(torch.relu, health=True)(torch.ones(2))
