"""Which operators PyTorch rewrites into others before we see them."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C import DispatchKey
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions
from torch._export.utils import _collect_all_valid_cia_ops_for_aten_namespace

from vitrail.torch_backend.lowering import RULES
from vitrail.torch_backend.unfusing import unfusing

aten = torch.ops.aten

_BEYOND_CORE = [
    aten._batch_norm_no_update,
    aten._batch_norm_with_update_functional,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten.addmv,
    aten.as_strided_copy,
    aten.batch_norm_backward,
    aten.dist,
    aten.elu,
    aten.narrow_copy,
    aten.native_batch_norm,
    aten.permute_copy,
    aten.unbind_copy,
    aten.view_copy.default,
]
# PyTorch's own kernels beat the pieces of these, or the pieces would be left to it anyway.
_KEPT_WHOLE = [
    aten._embedding_bag,
    aten.bernoulli,
    aten.mvlgamma,
    aten.rrelu_with_noise,
    aten.view_as_complex,
]


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """PyTorch's decompositions into its core operators, less those of the operators that we have."""
    table = _core_aten_decompositions_post_autograd() | get_decompositions(_BEYOND_CORE) | unfusing()
    return {
        op: rule
        for op, rule in table.items()
        if op not in RULES and getattr(op, "overloadpacket", None) not in _KEPT_WHOLE
    }


@contextlib.contextmanager
def whole_upsampling() -> Iterator[None]:
    """Keeps the upsampling operators whole while a graph of static sizes is traced.

    Whatever the table says, PyTorch turns them into gathers before autograd, since its own kernels cannot
    trace symbolic sizes. Their gradients would then be scatters.
    """
    # PyTorch lists its composite operators once. A list made without these would break `torch.export`.
    _collect_all_valid_cia_ops_for_aten_namespace()
    packets = {op.overloadpacket for op in RULES if "upsample" in op.name()}
    operators = [getattr(packet, name) for packet in packets for name in {"default", "vec"} & set(packet)]
    kernels = {op: dict(op.py_kernels) for op in operators}
    try:
        for op in operators:
            op.py_kernels.pop(DispatchKey.Autograd, None)
            op.py_kernels.pop(DispatchKey.CompositeImplicitAutograd, None)
            op._dispatch_cache.clear()
        yield
    finally:
        for op in operators:
            op.py_kernels.update(kernels[op])
            op._dispatch_cache.clear()
