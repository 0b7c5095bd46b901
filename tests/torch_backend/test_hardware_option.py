import pytest
import torch
from comparison import assert_agree, compiled
from ideal_core import NOISE, assert_same_but_for_ties, convolved_on_core, on_core, write_core
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import vitrail
from vitrail.torch_backend.lowering.rules import RULES, require

ROLES = ("forward", "input_gradient", "weight_gradient")


@pytest.fixture
def core(tmp_path, observed):
    return write_core(tmp_path)


def only(role):
    return {f"placement.{each}": each == role for each in (*ROLES, "attention")}


def assert_products(function, x, weight, on_hardware=ROLES):
    """`function` gives `x @ weight.T`."""
    gradient = torch.randn(len(x), len(weight))
    y = function(x)
    results = (y.detach(), *torch.autograd.grad(y, (x, weight), gradient))
    x, weight = x.detach(), weight.detach()
    factors = [(x, weight.T), (gradient, weight), (gradient.T, x)]
    for role, result, (streams, stays) in zip(ROLES, results, factors, strict=True):
        if role in on_hardware:
            assert_same_but_for_ties(result, on_core(streams, stays))
        else:
            assert_agree(result, streams @ stays)


def test_a_linear_layer_follows_the_formula_at_every_size(core, whole):
    layer = nn.Linear(40, 24, bias=False)
    function = compiled(layer, dynamic=True, hardware=core)
    for rows in (35, 9):
        assert_products(function, torch.randn(rows, 40, requires_grad=True), layer.weight)
    assert len(whole.programs) == 2


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("form", ["parameter on the left", "plain tensor"])
def test_each_role_can_be_placed_alone(core, whole, role, form):
    weight = torch.randn(24, 40, requires_grad=True)
    weight = weight if form == "plain tensor" else nn.Parameter(weight.detach())
    product = (lambda x: x @ weight.T) if form == "plain tensor" else (lambda x: (weight @ x.T).T)
    function = compiled(product, hardware=core, set=only(role))
    assert_products(function, torch.randn(35, 40, requires_grad=True), weight, [role])


@pytest.mark.parametrize("role", [*ROLES, "attention"])
def test_a_batched_product_with_a_parameter_is_not_attention(core, whole, role):
    x, weight = torch.randn(3, 9, 20, requires_grad=True), nn.Parameter(torch.randn(3, 20, 5))
    gradient = torch.randn(3, 9, 5)

    def results(function):
        y = function(x)
        return y, *torch.autograd.grad(y, (x, weight), gradient)

    def experts(a):
        return torch.bmm(a, weight)

    pairs = zip(
        ROLES, results(compiled(experts, hardware=core, set=only(role))), results(experts), strict=True
    )
    for name, ours, exact in pairs:
        assert ((ours - exact).norm() > 1e-3 * exact.norm()) == (name == role)


@pytest.mark.parametrize("frozen", [False, True])
def test_inference_follows_the_formula(core, whole, frozen):
    convolution, image = nn.Conv2d(4, 5, 2, bias=False), torch.randn(2, 4, 7, 6)
    matrix, vector = nn.Parameter(torch.randn(120, 40)), torch.randn(40)
    with torch.no_grad():
        y, z = compiled(lambda a, b: (convolution(a), matrix @ b), hardware=core, frozen=frozen)(
            image, vector
        )
        assert_same_but_for_ties(y, convolved_on_core(image, convolution.weight.detach()))
        assert_same_but_for_ties(z, on_core(vector[None], matrix.detach().T)[0])


def test_a_convolutions_gradients_follow_the_formula(core, whole):
    layer = nn.Conv1d(40, 24, 1, bias=False)
    weight = nn.Parameter(layer.weight.detach()[..., 0])
    function = compiled(lambda x: functional.conv1d(x.T[None], weight[..., None])[0].T, hardware=core)
    assert_products(function, torch.randn(35, 40, requires_grad=True), weight)


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Sequential(nn.Linear(40, 24, bias=False)) for _ in range(2))

    def forward(self, x):
        return [block(x) for block in self.blocks]


def test_patterns_choose_modules_by_path(core, whole):
    model, x = Pair(), torch.randn(35, 40, requires_grad=True)
    function = compiled(model, hardware=core, set={"placement.layers": ["blocks.1.0"]})
    assert_products(lambda x: function(x)[0], x, model.blocks[0][0].weight, [])
    assert_products(lambda x: function(x)[1], x, model.blocks[1][0].weight)


def test_a_pattern_that_matches_nothing_lists_the_layers(core, observed):
    with torch.no_grad():
        compiled(Pair(), hardware=core, set={"placement.layers": ["head"]})(torch.randn(3, 40))
    (message,) = observed.messages
    assert "'head' matches no layer; the layers are blocks.0.0, blocks.1.0" in message


def test_no_two_products_share_noise_and_all_repeat_from_the_seed(core, observed):
    x, weight = torch.randn(9, 40), torch.randn(40, 24)

    def in_two_graphs(a, b):
        first, second = a @ weight, b @ weight
        torch._dynamo.graph_break()
        return first, second, a @ weight, b @ weight

    def results(seed):
        torch.compiler.reset()
        options = {"hardware": core, "set": NOISE, "seed": seed}
        function = torch.compile(in_two_graphs, backend="vitrail", options=options)
        return [y.numpy().tobytes() for _ in range(2) for y in function(x, x.clone())]

    first = results(1)
    assert len({*first, *results(2)}) == 16
    assert results(1) == first
    assert "the graph breaks" in observed.messages[0]


def test_a_checkpointed_product_is_not_computed_again_with_other_noise(core, whole):
    x, weight = torch.randn(9, 40), torch.randn(40, 24)
    scale = torch.ones(9, 24, requires_grad=True)
    function = compiled(
        lambda s: checkpoint(lambda s: (x @ weight) * s, s, use_reentrant=False), hardware=core, set=NOISE
    )
    y = function(scale)
    y.sum().backward()
    assert torch.equal(scale.grad, y)


def fused_attention(q, k, v):
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def written_attention(q, k, v):
    hidden = torch.ones(q.size(2), k.size(2), dtype=torch.bool).triu(1)
    return (q @ k.mT / 4).masked_fill(hidden, -torch.inf).softmax(-1) @ v


@pytest.mark.parametrize("attend", [fused_attention, written_attention])
def test_a_later_token_leaves_earlier_results_alone(core, whole, attend):
    operands = torch.randn(3, 1, 2, 24, 16)
    changed = operands.clone()
    changed[..., 20, :] *= 30
    results = []
    for each in (operands, changed):
        torch.compiler.reset()
        results.append(compiled(attend, hardware=core, set=NOISE)(*each))
    assert torch.equal(results[0][:, :, :20], results[1][:, :, :20])
    assert not torch.equal(results[0][:, :, 20], results[1][:, :, 20])


@pytest.mark.parametrize("attend", [fused_attention, written_attention])
def test_attention_has_its_own_flag(core, whole, attend):
    operands, gradient = torch.randn(3, 1, 2, 24, 16, requires_grad=True), torch.randn(1, 2, 24, 16)

    def results(function):
        y = function(*operands)
        return y, *torch.autograd.grad(y, operands, gradient)[0]

    exact = results(attend)
    assert_agree(results(compiled(attend, hardware=core, set={"placement.attention": False})), exact)
    analog = results(compiled(attend, hardware=core, set={"placement.weight_gradient": False}))
    for ours, theirs in zip(analog, exact, strict=True):
        assert 0.01 < (ours - theirs).norm() / theirs.norm() < 0.3


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: x.cfloat() @ x.cfloat(), "aten.mm"),
        (lambda x: torch.conv_tbc(x[None], x[None], x[0]), "aten.conv_tbc"),
        (lambda x: torch.cond(x.sum() > 0, lambda y: y @ y, lambda y: y + 1, (x,)), "aten.mm"),
    ],
)
def test_a_product_is_never_left_to_pytorch(core, function, name):
    with pytest.raises(Exception, match=f"the hardware cannot run {name}"):
        compiled(function, hardware=core)(torch.randn(4, 4))


def test_a_refusal_gives_its_reason(core, monkeypatch):
    monkeypatch.setitem(RULES, torch.ops.aten.mm.default, lambda *_: require(False, "a smaller matrix"))
    with pytest.raises(Exception, match=r"cannot run aten.mm.default \(.*a smaller matrix"):
        compiled(lambda x: x @ x, hardware=core)(torch.randn(4, 4))


def test_grouped_attention_takes_dynamic_sizes(core, whole):
    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)

    function = compiled(attend, dynamic=True, hardware=core)
    for length in (19, 7):
        operands = [torch.randn(3, heads, length, 16) for heads in (4, 2, 2)]
        exact = attend(*operands)
        assert 0.01 < (function(*operands) - exact).norm() / exact.norm() < 0.3
    assert len(whole.programs) == 1


def test_inputs_that_come_to_overlap_do_not_run_eagerly(core):
    function = compiled(lambda a, b: a.add_(b @ b), hardware=core)
    function(torch.randn(4, 4), torch.randn(4, 4))
    both = torch.randn(5, 4)
    with pytest.raises(vitrail.UserError, match="without the hardware"):
        function(both[:4], both[1:])


def test_dynamos_cache_keeps_hardware_apart_or_is_called_out(core, observed):
    x, weight = torch.randn(9, 40), torch.randn(40, 24)

    def product(options):
        return torch.compile(torch.mm, backend="vitrail", options=options)(x, weight)

    options = {"seed": 0}
    assert_agree(product(options), x @ weight)
    assert_same_but_for_ties(product({"hardware": core}), on_core(x, weight))
    assert observed.messages == []
    options["hardware"] = core
    product(options)
    assert "torch.compiler.reset()" in observed.messages[0]
