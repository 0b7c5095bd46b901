"""Pretrained models, with no operator left to PyTorch."""

import copy

import pytest
import torch
from comparison import compiled
from pretrained import NAMES, Pretrained

pytestmark = pytest.mark.usefixtures("whole")


@pytest.mark.parametrize("name", NAMES)
def test_frozen_inference_agrees_with_eager(name):
    model = Pretrained(name)
    inputs = model.example_inputs().values()
    with torch.no_grad():
        actual, expected = compiled(model, frozen=True)(*inputs), model(*inputs)
    assert actual.shape == expected.shape
    assert (actual - expected).norm() < 2e-5 * expected.norm()


def test_distilgpt2_fine_tunes_with_eagers_losses():
    source = Pretrained("distilgpt2")
    batch = source.example_inputs(length=24)
    batch["labels"] = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)

    def losses(model, function):
        optimizer, history = torch.optim.AdamW(model.parameters(), 5e-5, fused=True), []
        for _ in range(5):
            optimizer.zero_grad()
            loss = function(**batch, use_cache=False).loss
            loss.backward()
            optimizer.step()
            history.append(loss.item())
        return history

    # Dropout is off, since its masks are not eager's.
    ours, theirs = source.model, copy.deepcopy(source.model)
    expected = losses(theirs, theirs)
    assert losses(ours, torch.compile(ours, backend="vitrail")) == pytest.approx(expected, rel=1e-4)
    assert expected[-1] < 0.8 * expected[0]


def test_distilgpt2_generates_eagers_tokens_from_a_padded_batch(whole):
    model = Pretrained("distilgpt2").model
    end = model.config.eos_token_id
    ids = torch.tensor([[464, 2068, 7586, 21831, 18045, 625], [end, end, end, 7454, 2402, 257]])
    settings = {
        "attention_mask": (ids != end).long(),
        "max_new_tokens": 24,
        "do_sample": False,
        "pad_token_id": end,
    }
    expected = model.generate(ids, **settings)
    model.forward = torch.compile(model.forward, backend="vitrail")
    assert torch.equal(model.generate(ids, **settings), expected)
    assert len(whole.programs) <= 3
