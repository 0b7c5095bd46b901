"""Operators that run in PyTorch, between programs."""

import pytest
import torch
from comparison import assert_agree, check, compiled, with_gradients


def left_to_pytorch(*names):
    return [f"Vitrail leaves these operators to PyTorch: {', '.join(names)}"]


def test_one_line_names_them_and_programs_are_few(observed):
    def function(x):
        y = x.exp()
        branches = [y[0].lgamma() * 2, (y + 1).t().digamma().sum(1), y.lgamma().mean(0), x.sin()[1]]
        return sum(branches)

    check(function, torch.randn(3, 5))
    assert observed.messages == left_to_pytorch("aten.digamma.default", "aten.lgamma.default")
    assert len(observed.programs) == 2


def test_gradients_pass_through(observed):
    def function(x):
        return torch.linalg.inv_ex(x @ x.t() + torch.eye(4)).inverse.tanh()

    x = torch.randn(4, 6, requires_grad=True)
    assert_agree(with_gradients(compiled(function), x), with_gradients(function, x))
    assert observed.messages == left_to_pytorch("aten.linalg_inv_ex.default")


def test_complex_tensors_are_left(observed):
    check(lambda x: (torch.fft.rfft(x * 2) * 3).abs() + 1, torch.randn(3, 16))
    assert observed.messages == left_to_pytorch(
        "aten._fft_r2c.default", "aten.abs.default", "aten.mul.Tensor"
    )


def test_arguments_that_a_rule_refuses_are_left(observed):
    check(lambda x: torch.rand(3, dtype=torch.float64).floor() + x, torch.randn(3))
    assert observed.messages == left_to_pytorch("aten.rand.default")


def test_random_operators_keep_their_order(observed):
    def function(x):
        return torch.poisson(x.exp()) + 1, torch.randperm(9) * 2

    x = torch.randn(50)
    results = []
    for each in (compiled(function), function):
        torch.manual_seed(3)
        results.append(each(x))
    assert_agree(*results)


def test_an_input_is_mutated_after_pytorch_has_read_it(observed):
    def function(x):
        result = (x.exp().lgamma() * 2).atan2(x).nextafter(x)
        x.add_(1)
        return result

    ours = torch.randn(7)
    theirs = ours.clone()
    assert_agree((compiled(function)(ours), ours), (function(theirs), theirs))


@pytest.mark.parametrize(
    "views", [lambda x: [x[::2], x[1:4]], lambda x: [x[::2], torch.ones(3)]], ids=["shared", "gaps"]
)
def test_views_of_one_tensor_are_mutated(views, observed):
    def function(a, b):
        a.mul_(2)
        return a + b

    ours = torch.randn(6)
    theirs = ours.clone()
    assert_agree((compiled(function)(*views(ours)), ours), (function(*views(theirs)), theirs))


def test_sizes_may_depend_on_data(observed):
    def function(x):
        return (x[x > 0] * 2).cumsum(0) + x.max().item()

    ours = compiled(function)
    for x in (torch.randn(20), torch.randn(20), -torch.ones(20)):
        assert_agree(ours(x), function(x))
    assert len(observed.messages) == 1


def test_a_branch_runs_in_pytorch(observed):
    def function(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1

    ours = compiled(function)
    for x in (torch.ones(4), -torch.ones(4)):
        assert_agree(ours(x), function(x))
    assert observed.messages == left_to_pytorch("cond")


def test_saved_images_may_be_read_by_pytorch(observed):
    def function(x, kernel):
        image = torch.conv2d(x, kernel, padding=1).sigmoid()
        return torch.conv2d(image.lgamma(), kernel, padding=1).tanh()

    fast, kernel = compiled(function, dynamic=True), (torch.randn(4, 4, 3, 3) / 8).requires_grad_()
    for shape in [(2, 4, 5, 6), (3, 4, 8, 7)]:
        x = torch.randn(shape, requires_grad=True)
        assert_agree(with_gradients(fast, x, kernel), with_gradients(function, x, kernel))


def test_keys_may_be_marked_as_dynamic_without_their_values(observed):
    queries, keys, values = (torch.randn(1, 2, length, 4) for length in (3, 5, 5))
    torch._dynamo.mark_dynamic(keys, 2)
    attention = torch.nn.functional.scaled_dot_product_attention
    result = compiled(lambda *x: attention(*x), dynamic=None)(queries, keys, values)
    assert_agree(result, attention(queries, keys, values))
