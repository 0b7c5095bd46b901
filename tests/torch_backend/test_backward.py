"""Training, dropout and mixed precision."""

import copy

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from comparison import assert_agree, compiled, with_gradients
from torch import nn

pytestmark = pytest.mark.usefixtures("whole")


def small_network():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 8, 3, stride=2, groups=8), nn.GroupNorm(2, 8), nn.SiLU(), nn.Upsample(scale_factor=2)),
        *(nn.ConvTranspose2d(8, 4, 2, stride=2), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 5)),
    )


def test_a_convolutional_network_trains_as_in_eager():
    batches = [(torch.randn(6, 3, 16, 16), torch.randint(5, (6,))) for _ in range(8)]

    def train(model, function):
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9), []
        for images, labels in batches:
            optimizer.zero_grad()
            losses.append(F.cross_entropy(function(images), labels))
            losses[-1].backward()
            optimizer.step()
        return losses, model.state_dict()

    ours = small_network()
    theirs = copy.deepcopy(ours)
    assert_agree(train(ours, compiled(ours)), train(theirs, theirs), 1e-4)


def test_a_graph_may_be_kept_for_a_second_backward_pass():
    x = torch.randn(8, 8, requires_grad=True)
    function = compiled(lambda x: (x @ x).tanh().square().sum())
    function(x).backward()  # The backward graph is compiled for a call that does not keep it.
    loss = function(x)
    assert torch.equal(*(torch.autograd.grad(loss, x, retain_graph=True)[0] for _ in range(2)))


def test_checkpointed_activations_are_recomputed():
    def function(x):
        return torch.utils.checkpoint.checkpoint(lambda y: (y @ y).sigmoid() @ y, x, use_reentrant=False)

    x = torch.randn(8, 8, requires_grad=True)
    assert_agree(with_gradients(compiled(function), x), with_gradients(function, x))


def test_dropout_keeps_its_share_and_its_gradient_has_the_same_mask():
    x = torch.ones(400, 500, requires_grad=True)
    first, second = compiled(lambda x: (F.dropout(x, 0.25), F.dropout(x, 0.25)))(x)
    assert_agree(first.unique(), torch.tensor([0, 4 / 3]))
    assert (first != 0).float().mean().item() == pytest.approx(0.75, abs=0.005)
    assert (first * second != 0).float().mean().item() == pytest.approx(0.75**2, abs=0.005)
    assert_agree(torch.autograd.grad(first.sum(), x)[0], first)


def test_manual_seed_repeats_a_run():
    function, x = compiled(lambda x: F.dropout(x, 0.5)), torch.ones(1000)

    def run(seed):
        torch.manual_seed(seed)
        return torch.stack([function(x), function(x)])

    assert torch.equal(run(1), run(1))
    assert not torch.equal(run(1), run(2))
    assert not torch.equal(*run(1))


def test_random_tensors_have_their_distributions():
    def function(x):
        return torch.rand(x.shape), torch.randn_like(x), F.dropout1d(x[None, :, None], 0.2) * 0.8

    moments = [torch.var_mean(each) for each in compiled(function)(torch.ones(200_000))]
    torch.testing.assert_close(
        torch.tensor(moments), torch.tensor([[1 / 12, 0.5], [1, 0], [0.16, 0.8]]), rtol=0, atol=0.01
    )


def error(tensors, references):
    return max(((x.double() - y).norm() / y.norm()).item() for x, y in zip(tensors, references, strict=True))


def test_autocast_is_as_accurate_as_in_eager(whole):
    def function(x, kernel, weight):
        y = F.gelu(F.conv2d(x, kernel, padding=1)) @ weight
        return F.layer_norm(F.scaled_dot_product_attention(y, y, y, scale=0.002), [32])

    def outcome(function, tensors):
        result, gradients = with_gradients(function, *tensors)
        return result, *gradients

    tensors = [torch.randn(shape, requires_grad=True) for shape in [(2, 8, 12, 16), (4, 8, 3, 3), (16, 32)]]
    exact = outcome(function, [x.double() for x in tensors])
    with torch.autocast("cpu", torch.bfloat16):
        ours, theirs = outcome(compiled(function), tensors), outcome(function, tensors)
    assert [x.dtype for x in ours] == [x.dtype for x in theirs]
    assert error(ours, exact) < 2 * error(theirs, exact)


def test_bf16_precision_rounds_the_operands_of_products():
    a, b = torch.randn(9, 64), torch.randn(64, 20)
    rounded = (a.bfloat16().double() @ b.bfloat16().double()).float()
    result = compiled(torch.mm, precision="bf16")(a, b)
    assert_agree(result, rounded, 2**-8)
    assert (result - a @ b).abs().max() > 1e-3
