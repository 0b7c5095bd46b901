"""Runs OpInfo samples through AOTAutograd and the back end, several in one graph, without Dynamo."""

import contextlib
import logging
from dataclasses import dataclass, field
from unittest import mock

import torch
from comparison import assert_agree
from torch._functorch.aot_autograd import aot_function
from torch.utils._pytree import tree_leaves, tree_map_only

from vitrail.torch_backend import assembly
from vitrail.torch_backend.decompositions import decompositions, whole_upsampling
from vitrail.torch_backend.lowering import RULES
from vitrail.torch_backend.options import Options

OPTIONS = Options({})


@dataclass
class Coverage:
    lowered: set = field(default_factory=set)
    left: set = field(default_factory=set)
    """The names of the operators that ran in PyTorch."""


@contextlib.contextmanager
def recording(coverage):
    def recorder(operator, rule):
        def record(*arguments):
            result = rule(*arguments)
            coverage.lowered.add(operator)
            return result

        return record

    def warn(_, names):
        coverage.left.update(names.split(", "))

    rules = {operator: recorder(operator, rule) for operator, rule in RULES.items()}
    logger = logging.getLogger("vitrail.torch_backend")
    with mock.patch.dict(RULES, rules), mock.patch.object(logger, "warning", warn):
        yield


def compiler(graph, _):
    run = assembly.compile_graph(graph, OPTIONS)
    run._boxed_call = True
    return run


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def outcome(function, tensors):
    """Each sample's results, and then the gradients of a random sum of them all."""
    results = function(*tensors)
    variables = [x for x in tensors if x.requires_grad]
    roots = [x for x in tensors_in(results) if x.requires_grad]
    if not roots:
        return results, []
    random = torch.Generator().manual_seed(0)
    seeds = [torch.randn(x.shape, generator=random).bfloat16().to(x.dtype) for x in roots]
    return results, torch.autograd.grad(roots, variables, seeds, materialize_grads=True)


def copy_of(x, float_type=None):
    """A leaf with the same strides and offset, since some operators write to their operands."""
    elements = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage().clone())
    elements = elements.to(float_type) if float_type and x.is_floating_point() else elements
    copy = elements.as_strided(x.shape, x.stride(), x.storage_offset()).detach()
    return copy.requires_grad_(x.requires_grad)


def assert_as_accurate(ours, theirs, exact):
    """For a result that rounding disturbs: the worst error is at most three times eager's."""
    assert ours.is_floating_point()
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert torch.equal(ours.isfinite(), theirs.isfinite())
    our_error, their_error = ((x - exact).nan_to_num(0, 0, 0).abs().max().item() for x in (ours, theirs))
    assert our_error <= 3 * their_error


def check_samples(operator, samples, *, values=True):
    """Without `values`, it compares types and shapes only."""
    calls = [((sample.input, *sample.args), sample.kwargs) for sample in samples]

    def function(*tensors):
        given = iter(tensors)
        results = [
            operator(*args, **kwargs)
            for args, kwargs in tree_map_only(torch.Tensor, lambda _: next(given), calls)
        ]
        # A result that is only a view would be made by PyTorch, and reach no rule.
        return tree_map_only(torch.Tensor, torch.clone, results)

    ours, theirs = ([copy_of(x) for x in tensors_in(calls)] for _ in range(2))
    with whole_upsampling():
        actual = outcome(aot_function(function, compiler, decompositions=decompositions()), ours)
    expected = outcome(function, theirs)
    pairs = list(zip(tensors_in((actual, ours)), tensors_in((expected, theirs)), strict=True))
    for position, (a, b) in enumerate(pairs):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if not values:
            continue
        try:
            # Operands are of size 1 or more, so a smaller result comes of cancellation.
            assert_agree(a, b, least_scale=1)
        except AssertionError:
            wide = [copy_of(x, torch.float64) for x in tensors_in(calls)]
            assert_as_accurate(a, b, tensors_in((outcome(function, wide), wide))[position])
