"""Operators that bundle work for PyTorch's own kernels."""

import copy

import pytest
import torch
from comparison import assert_agree, check
from torch import nn

pytestmark = pytest.mark.usefixtures("whole")

PADDING = torch.arange(5) >= torch.tensor([[5], [3], [0]])
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)


@pytest.mark.parametrize(
    ("settings", "masks"),
    [
        ({}, (None, None)),
        ({"norm_first": True, "activation": "gelu"}, (None, PADDING)),
        ({}, (CAUSAL, PADDING)),
    ],
)
def test_an_encoder_layer_in_inference(settings, masks):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, **settings).eval()
    with torch.no_grad():
        check(layer, torch.randn(3, 5, 16), *masks)


@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimisers_step(foreach):
    def train(model, wrap):
        # Dynamo raises the betas to powers in float32, where these are exact.
        optimizer = torch.optim.AdamW(model.parameters(), 0.1, (0.5, 0.75), amsgrad=True, foreach=foreach)

        @wrap
        def step():
            nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=foreach)
            optimizer.step()

        for batch in batches:
            optimizer.zero_grad()
            model(batch).square().sum().backward()
            step()
        return model.state_dict()

    model, batches = nn.Linear(5, 3), torch.randn(3, 4, 5)
    expected = train(copy.deepcopy(model), lambda step: step)
    assert_agree(train(model, torch.compile(backend="vitrail")), expected)
