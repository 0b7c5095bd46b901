"""Strides, aliasing and mutation at the boundary."""

import pytest
import torch
from comparison import assert_agree, check, compiled, with_gradients

pytestmark = pytest.mark.usefixtures("whole")

VIEWS = {
    "permuted": lambda x: x.permute(2, 0, 1),
    "expanded": lambda x: x[:, :1].expand(4, 5, 8),
    "offset": lambda x: x[1:],
    "gaps": lambda x: x[:, 1::2, 1:6],
    "overlapping": lambda x: x.flatten().unfold(0, 9, 2),
    "one element": lambda x: x[1, 2, 3],
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_strided_inputs_are_read_in_place(view, dynamic):
    x = view(torch.randn(4, 6, 8))
    function = compiled(lambda x: (x * 2, x.sum()), dynamic=dynamic)
    function(x)
    with torch.profiler.profile() as profile:
        result = function(x)
    assert_agree(result, (x * 2, x.sum()))
    assert result[0].stride() == (x * 2).stride()
    assert [event.name for event in profile.events() if "copy" in event.name] == []


def test_channels_last_stays_channels_last():
    model = torch.nn.Sequential(torch.nn.Conv2d(4, 8, 3), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool2d(1))
    x = torch.randn(2, 4, 9, 9).to(memory_format=torch.channels_last)
    with torch.no_grad():
        for part in (model[:2], model):
            assert check(part, x).stride() == part(x).stride()


def test_outputs_alias_as_in_eager():
    def function(x):
        y = x + 1
        return y, y.t(), y[1, ::2], y.clone(), x[1:], x.clone()

    def sharing(tensors):
        addresses = [each.untyped_storage().data_ptr() for each in tensors]
        return [
            (addresses.index(address), each.stride(), each.storage_offset())
            for address, each in zip(addresses, tensors, strict=True)
        ]

    x = torch.randn(3, 4)
    assert sharing([x, *check(function, x)]) == sharing([x, *function(x)])


def test_a_later_call_leaves_earlier_results_alone():
    function = compiled(lambda x: (x @ x).relu())
    x = torch.randn(40, 40)
    first = function(x)
    function(-x.t().contiguous())
    assert_agree(first, (x @ x).relu())


def update_transposed(x):
    x.t().mul_(torch.arange(4))
    return x.sum(0)


def update_and_return_the_old(x):
    old = x.clone()
    x.copy_(x.flip(0))
    return old, x


def update_by_index(x):
    x[torch.tensor([3, 0]), 1:] = 7
    return x[x.argmax(0)[:1]]


@pytest.mark.parametrize("function", [update_transposed, update_and_return_the_old, update_by_index])
def test_inputs_are_mutated(function):
    ours = torch.randn(6, 4).t()
    theirs, version = ours.clone(), ours._version
    assert_agree((compiled(function)(ours), ours), (function(theirs), theirs))
    assert ours._version > version


def test_two_inputs_are_swapped():
    def swap(a, b):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)

    a, b = torch.zeros(300, 300), torch.ones(300, 300)
    compiled(swap)(a, b)
    assert a.min() == 1 and b.max() == 0


def test_a_cache_of_keys_grows_in_place(whole):
    def step(cache, position, key):
        cache.index_copy_(1, position, key)
        return (cache @ key.mT).softmax(1)

    ours, theirs, function = torch.zeros(2, 6, 8), torch.zeros(2, 6, 8), compiled(step)
    for position in torch.arange(6)[:, None]:
        key = torch.randn(2, 1, 8)
        assert_agree((function(ours, position, key), ours), (step(theirs, position, key), theirs))
    assert len(whole.programs) == 1


def test_saved_tensors_may_come_back_with_other_strides():
    def function(x, weight):
        return (x.t() @ weight).sin()

    arguments = torch.randn(5, 7, requires_grad=True), torch.randn(5, 3, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x, lambda x: x.mT.contiguous().mT):
        actual = with_gradients(compiled(function), *arguments)
    assert_agree(actual, with_gradients(function, *arguments))


def test_an_input_may_come_to_overlap_one_that_is_mutated():
    def function(target, source):
        target.copy_(source.flip(0) * 2)
        return target * source

    fast, ours = compiled(function), torch.randn(4000)
    fast(torch.randn(3000), torch.randn(3000))
    theirs = ours.clone()
    assert_agree(fast(ours[:3000], ours[1000:]), function(theirs[:3000], theirs[1000:]))
    assert_agree(ours, theirs)
