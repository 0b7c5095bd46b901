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
    seeds = [torch.randn(x.shape, generator=random).to(x.dtype) for x in roots]
    return results, torch.autograd.grad(roots, variables, seeds, materialize_grads=True)


def copy_of(x):
    """A leaf with the same strides and offset, since some operators write to their operands."""
    storage = x.untyped_storage().clone()
    copy = torch.empty(0, dtype=x.dtype).set_(storage, x.storage_offset(), x.shape, x.stride())
    return copy.requires_grad_(x.requires_grad)


def check_samples(operator, samples, *, values=True, tolerance=None):
    """Without `values`, it compares types, shapes and strides only."""
    calls = [((sample.input, *sample.args), sample.kwargs) for sample in samples]

    def function(*tensors):
        given = iter(tensors)
        return [
            operator(*args, **kwargs)
            for args, kwargs in tree_map_only(torch.Tensor, lambda _: next(given), calls)
        ]

    ours, theirs = ([copy_of(x) for x in tensors_in(calls)] for _ in range(2))
    with whole_upsampling():
        actual = outcome(aot_function(function, compiler, decompositions=decompositions()), ours)
    expected = outcome(function, theirs)
    if values:
        assert_agree((actual, ours), (expected, theirs), tolerance)
    else:
        described = [
            tree_map_only(torch.Tensor, lambda x: (x.dtype, x.shape), each) for each in (actual, expected)
        ]
        assert described[0] == described[1]
