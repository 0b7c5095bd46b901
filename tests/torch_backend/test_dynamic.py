"""Symbolic sizes and numbers."""

from importlib import import_module
from importlib.util import find_spec

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from comparison import assert_agree, compiled, with_gradients

pytestmark = pytest.mark.usefixtures("whole")

FUNCTIONS = {
    "flatten": lambda x: x.flatten(1).softmax(-1),
    "halves": lambda x: x[..., : x.shape[-1] // 2].sum(-1) + x[..., -1],
    "regroup": lambda x: x.reshape(x.shape[0], 4, -1, 2).amax(-1),
    "concatenate": lambda x: torch.cat([x, x[:, :, 1:].cos()], 2).mean(2),
    "mask": lambda x: (x @ x.mT).tril() / x.shape[-1] ** 0.5 + torch.arange(x.shape[2]),
    "convolve": lambda x: F.max_pool2d(F.conv2d(x, torch.ones(2, 4, 3, 3), stride=2, padding=1), 2).flatten(
        1
    ),
    "group norm": lambda x: F.group_norm(x, 2),
    "upsample": lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
    "attend": lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    "pad": lambda x: F.pad(x, (1, 2, 0, 1), mode="reflect").roll(1, 2),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_one_program_serves_all_sizes(function, whole):
    ours = compiled(function, dynamic=None)
    # Older PyTorch compiles again if the parity of a pooled size changes.
    for batch, rows, columns in [(3, 9, 14), (2, 14, 10), (5, 21, 34)]:
        x = torch.randn(batch, 4, rows, columns, requires_grad=True)
        torch._dynamo.mark_dynamic(x, [0, 2, 3])
        assert_agree(with_gradients(ours, x), with_gradients(function, x))
    assert len(whole.programs) == 2


def test_integers_go_in_and_out(whole):
    def function(x, n):
        return x * n + n // 3, x.shape[0] * n, x.shape[0] / 2

    ours = compiled(function, dynamic=True)
    for size, n in [(4, 7), (9, -5), (3, 2**40)]:
        x = torch.arange(size)
        assert_agree(ours(x, n), function(x, n))
    assert len(whole.programs) == 1


def test_floats_go_in(whole):
    def function(x, rate):
        return x - rate * x.square()

    ours, x = compiled(function, dynamic=True), torch.randn(9)
    for rate in (0.3, 0.25, -1e-3):
        assert_agree(ours(x, rate), function(x, rate))
    assert len(whole.programs) == 1


def test_a_slice_is_written_at_a_changing_position(whole):
    def append(cache, row, position):
        cache[position : position + 1] = row
        return cache[: position + 1].sum(0)

    ours, theirs, function = torch.zeros(12, 5), torch.zeros(12, 5), compiled(append, dynamic=True)
    for position in range(2, 10):
        row = torch.randn(5)
        assert_agree((function(ours, row, position), ours), (append(theirs, row, position), theirs))
    assert len(whole.programs) == 1


@pytest.mark.skipif(find_spec("transformers") is None, reason="needs transformers")
def test_an_encoder_at_every_length_compiles_three_times(whole):
    transformers = import_module("transformers")
    config = transformers.BertConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    model = transformers.BertModel(config).eval()
    ours = compiled(model, dynamic=None, frozen=True)
    with torch.no_grad():
        for length in range(1, 513):
            ids = torch.randint(config.vocab_size, (1, length))
            assert_agree(ours(ids).last_hidden_state, model(ids).last_hidden_state)
    assert len(whole.programs) <= 3


def test_inputs_that_were_alike_may_come_to_differ(whole):
    def function(x, y):
        return torch.cat([x.sin(), y.cos()])

    fast = torch.compile(function, backend="vitrail")
    for rows in [(2, 2), (3, 3), (4, 4), (5, 7), (6, 3), (8, 8)]:
        x, y = (torch.randn(count, 3) for count in rows)
        assert_agree(fast(x, y), function(x, y))
    assert len(whole.programs) == 3
