"""Unusual sizes, values and types, and bad input."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from comparison import assert_agree, check, compiled, with_gradients

import vitrail

pytestmark = pytest.mark.usefixtures("whole")


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 5)])
def test_empty_and_single_axes(shape):
    def function(x):
        y = torch.cat([x, x * 2])
        return y.sum(1), y.mean(0), y.softmax(1), x @ x.t(), x.t() @ x, x.cumsum(0), x.prod(), (x > 0).all()

    check(function, torch.randn(shape))


def test_nan_and_infinity():
    def function(x):
        rows = x[:, None] + x
        elements = [
            f(x) for f in (torch.relu, torch.sigmoid, torch.tanh, torch.sign, F.silu, F.hardtanh, torch.log)
        ]
        pooled = F.max_pool1d(rows, 2, return_indices=True)
        return (
            elements,
            x.clamp(-1, 1),
            x[:, None].maximum(x),
            rows.max(1),
            rows.softmax(1),
            x.sort(),
            pooled,
            x * 0,
        )

    check(function, torch.tensor([1, -math.inf, 0, math.nan, math.inf, -2]))


def test_a_fully_masked_row_attends_to_nothing():
    mask = torch.rand(5, 70) > 0.3
    mask[2] = False

    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, mask)

    arguments = [torch.randn(2, 3, length, 8, requires_grad=True) for length in (5, 70, 70)]
    actual = with_gradients(compiled(function), *arguments)
    assert_agree(actual, with_gradients(function, *arguments))
    assert not actual[0][:, :, 2].any()


def test_long_reductions_stay_accurate():
    x = torch.rand(1 << 24) + 1

    def function(x):
        return x.sum(), x.var(), x.norm(), x.view(-1, 4).mean(0)

    assert_agree(compiled(function)(x), [each.float() for each in function(x.double())])


def test_norms_of_data_far_from_zero():
    def function(x):
        return F.layer_norm(x, [64]), F.group_norm(x, 2), F.batch_norm(x, None, None, training=True)

    x = torch.randn(8, 4, 64) + 1e4
    # The mean itself is rounded to 2^-10.
    assert_agree(compiled(function)(x), [each.float() for each in function(x.double())], 4e-3)


def test_a_tensor_past_two_to_the_31_elements():
    x = torch.zeros(2**31 + 9, dtype=torch.uint8)
    x[-2] = 5
    assert compiled(lambda x: (x.sum(), x[-2] + 1))(x) == (5, 6)


def test_types_are_promoted_as_in_eager():
    dtypes = [torch.bool, torch.uint8, torch.int8, torch.int64, torch.float16, torch.bfloat16, torch.float64]
    tensors = [(torch.rand(9) * 100 + 1).to(dtype) for dtype in dtypes]

    def function(tensors):
        pairs = [(a + b, a < b, a / b[0]) for a, b in itertools.combinations(tensors, 2)]
        return pairs, [
            (x * 3, x * 0.1, x > 50.5, x.sum(), x.sqrt(), torch.where(x > 9, x, 2)) for x in tensors
        ]

    check(function, tensors)


def test_integers_are_exact():
    x = torch.tensor([2**62 + 1, -(2**53) - 1, -7])
    check(lambda x: (x + (2**60 + 1), x // 3, x % -5, x.sum(), x == 2**62, x.int()), x)


@pytest.mark.parametrize("index", [10, -1, 2**40])
def test_an_index_out_of_range_names_its_node(index):
    model = torch.nn.Sequential(torch.nn.Sequential(torch.nn.Embedding(10, 4)))
    function = compiled(model)
    with pytest.raises(vitrail.UserError, match=r"embedding.*range"):
        function(torch.tensor([3, index]))
    assert_agree(function(torch.tensor([3, 9])), model(torch.tensor([3, 9])))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, i: x[i], "index"),
        (lambda x, i: x.scatter(0, i, 1.0), "scatter"),
        (lambda x, i: F.cross_entropy(x[None], i), "nll_loss"),
        (lambda x, i: i // (i - 4), "division by zero"),
        (lambda x, i: torch._assert_async(i < 4, "too large"), "too large"),
    ],
)
def test_other_failures_are_exceptions(function, message):
    with pytest.raises(vitrail.UserError, match=message):
        compiled(function)(torch.randn(4), torch.tensor([4]))


def test_autocast_rounds_a_chain_once_and_a_written_cast_always():
    torch.manual_seed(0)
    convolution, norm = torch.nn.Conv2d(8, 16, 1, bias=False).bfloat16(), torch.nn.BatchNorm2d(16).eval()
    norm.running_mean.normal_()
    x = torch.randn(2, 8, 9, 9).bfloat16()
    with torch.no_grad():
        sums = torch.conv2d(x.double(), convolution.weight.double()).float()
        chained = compiled(lambda x: norm(convolution(x)).relu())(x)
        assert (chained != norm(sums).relu().bfloat16()).float().mean() < 0.01
        rounded = compiled(lambda y: (y.bfloat16() + 0).float())(sums)
        assert torch.equal(rounded, sums.bfloat16().float())
