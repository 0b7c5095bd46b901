"""Weights as inputs, and weights as constants."""

import gc
import weakref

import pytest
import torch
from comparison import assert_agree, compiled


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(24, 16)
        self.norm = torch.nn.BatchNorm1d(16)
        self.eval()

    def forward(self, x):
        return self.norm(self.linear(x))


@pytest.fixture
def x():
    with torch.no_grad():
        yield torch.randn(5, 24)


def test_unseen_changes_count_by_default(x, whole):
    model = Model()
    ours = compiled(model)
    ours(x)
    model.linear.weight.detach().numpy()[:] *= 2
    assert_agree(ours(x), model(x))
    assert len(whole.programs) == 1


def test_frozen_weights_are_constants(x, whole):
    model = Model()
    ours = compiled(model, frozen=True)
    for _ in range(2):
        assert_agree(ours(x), model(x))
    [program] = whole.programs
    assert program.count("constant") == 6


def test_instances_of_one_class_have_their_own_weights(x, whole):
    models = [Model(), Model()]
    ours = [compiled(model, frozen=True) for model in models]
    for which in (0, 1, 0, 1):
        assert_agree(ours[which](x), models[which](x))
    assert len(whole.programs) == 2


def test_a_dead_model_takes_its_programs_along(x, whole):
    for _ in range(3):
        model = Model()
        assert_agree(compiled(model, frozen=True)(x), model(x))
        memory = torch.multiprocessing.reductions.StorageWeakRef(model.linear.bias.untyped_storage())
        weight = weakref.ref(model.linear.weight)
        del model
        gc.collect()
    gc.collect()
    assert weight() is None and memory.expired()


def test_loading_other_weights_freezes_again(x, whole):
    model = Model()
    ours = compiled(model, frozen=True)
    ours(x)
    model.load_state_dict(Model().state_dict())
    assert_agree(ours(x), model(x))


def test_buffers_that_the_model_writes_are_not_frozen(x, whole):
    ours, theirs = Model().train(), Model().train()
    theirs.load_state_dict(ours.state_dict())
    function = compiled(ours, frozen=True)
    for _ in range(3):
        assert_agree((function(x), ours.state_dict()), (theirs(x), theirs.state_dict()))
    assert len(whole.programs) == 1


def test_inference_mode(whole):
    with torch.inference_mode():
        model, x = Model(), torch.randn(5, 24)
        assert_agree(compiled(model, frozen=True)(x), model(x))


def test_nothing_is_frozen_where_gradients_are_needed(observed):
    model = Model()
    compiled(model, frozen=True)(torch.randn(5, 24)).sum().backward()
    assert model.linear.weight.grad is not None
    assert len(observed.messages) == 1 and "no_grad" in observed.messages[0]


def test_explain_prints_once_and_changes_nothing(whole, capsys):
    def function(total, x):
        return total.add_(x.exp())

    fast, total, x = compiled(function, explain=True), torch.zeros(5), torch.randn(5)
    fast(total, x)
    fast(total, x)
    assert_agree(total, 2 * x.exp())
    assert capsys.readouterr().err.count("ms measured; the model takes") == 1
