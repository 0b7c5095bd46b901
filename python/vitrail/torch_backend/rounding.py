"""Which 16-bit results are not rounded on their way to the next operator.

Under autocast, eager rounds after a convolution, again after its norm, and again after the activation.
Rounding once is quicker and no less accurate. Only a result with one reader qualifies, so no two readers can
disagree, and a cast that the user wrote always rounds.
"""

import operator

import torch
from torch import fx

from vitrail.torch_backend.nodes import operator_of, traced

aten = torch.ops.aten

_NORM = aten._native_batch_norm_legit_no_training.default
_READERS = {
    _NORM,
    aten.add.Tensor,
    aten.gelu.default,
    aten.hardswish.default,
    aten.hardtanh.default,
    aten.relu.default,
    aten.silu.default,
}
_PRODUCERS = {_NORM, aten.addmm.default, aten.convolution.default, aten.mm.default}


def unrounded_reader(node: fx.Node) -> fx.Node | None:
    """The one node that reads this one's first result, if it can take that in f32."""
    if operator_of(node) not in _PRODUCERS or len(node.users) != 1:
        return None
    (reader,) = node.users
    if reader.target is operator.getitem:
        return unrounded_reader(reader) if reader.args[1] == 0 else None
    x = traced(node)
    if reader.target not in _READERS or x.dtype not in (torch.bfloat16, torch.float16):
        return None
    result = traced(reader)[0] if reader.target is _NORM else traced(reader)
    return reader if result.dtype == x.dtype and result.dim() == x.dim() > 0 else None
