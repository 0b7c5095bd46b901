"""Compares compiled functions with eager PyTorch."""

import torch
from torch.utils._pytree import tree_leaves

TOLERANCES = {torch.float64: 1e-11, torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def compiled(function, dynamic=False, **options):
    return torch.compile(function, backend="vitrail", fullgraph=True, dynamic=dynamic, options=options)


def assert_agree(actual, expected, tolerance=None, least_scale=0):
    """A float's error is measured against its own size plus a scale: the mean size in its tensor."""
    for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs
            continue
        relative = absolute = 0
        if theirs.is_floating_point() and theirs.numel():
            relative = tolerance or TOLERANCES[theirs.dtype]
            scale = theirs.detach().double().nan_to_num(0, 0, 0).abs().mean().item()
            absolute = relative * max(scale, least_scale)
        torch.testing.assert_close(ours, theirs, rtol=relative, atol=absolute, equal_nan=True)


def check(function, *arguments, **options):
    """Returns the compiled function's result."""
    actual = compiled(function, **options)(*arguments)
    assert_agree(actual, function(*arguments))
    return actual


def with_gradients(function, *arguments):
    """The result, and the gradients of a random sum of its elements."""
    result = function(*arguments)
    seed = torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).to(result.dtype)
    return result, torch.autograd.grad(
        result, [x for x in arguments if getattr(x, "requires_grad", False)], seed
    )
