"""Decompositions that PyTorch lacks, of operators that bundle work for its own kernels."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._inductor import inductor_prims
from torch.nn import functional

aten = torch.ops.aten


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    projection_weight: Tensor,
    projection_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    gain_1: Tensor,
    shift_1: Tensor,
    gain_2: Tensor,
    shift_2: Tensor,
    weight_1: Tensor,
    bias_1: Tensor,
    weight_2: Tensor,
    bias_2: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    """What `nn.TransformerEncoderLayer` calls in inference."""

    def attend(y: Tensor) -> Tensor:
        packed = functional.linear(y, qkv_weight, qkv_bias).unflatten(-1, (3, heads, width // heads))
        mixed = _masked_attention(packed.permute(2, 0, 3, 1, 4), mask, mask_type)
        return functional.linear(mixed.transpose(1, 2).flatten(2), projection_weight, projection_bias)

    def feed_forward(y: Tensor) -> Tensor:
        hidden = functional.linear(y, weight_1, bias_1)
        return functional.linear(functional.gelu(hidden) if use_gelu else hidden.relu(), weight_2, bias_2)

    for block, gain, shift in ((attend, gain_1, shift_1), (feed_forward, gain_2, shift_2)):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], gain, shift, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], gain, shift, epsilon)
    return x.contiguous()


def _masked_attention(qkv: Tensor, mask: Tensor | None, mask_type: int | None) -> Tensor:
    """As in PyTorch's kernel, any mask but 0 hides a key, and a query that sees no key gives NaN."""
    if mask is None:
        return functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2])
    is_of_keys = mask_type == 1
    seen = (mask[:, None, None] if is_of_keys else mask) == 0
    mixed = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], seen)
    return torch.where(seen.any(-1, keepdim=True), mixed, math.nan)


def _for_each(function: Callable[..., Tensor], *arguments: Any, **options: Any) -> list[Tensor]:
    """An argument that is not a list serves all the tensors."""
    count = next(len(each) for each in arguments if isinstance(each, list | tuple))
    return [
        function(*(each[at] if isinstance(each, list | tuple) else each for each in arguments), **options)
        for at in range(count)
    ]


# Those that the optimisers and the clipping of gradients use.
_FOR_EACH: dict[str, Callable[..., Tensor]] = {
    "abs": torch.abs,
    "add": torch.add,
    "addcdiv": lambda x, a, b, value=1: torch.addcdiv(x, a, b, value=value),
    "addcmul": lambda x, a, b, value=1: torch.addcmul(x, a, b, value=value),
    "div": torch.div,
    "lerp": torch.lerp,
    "maximum": torch.clamp_min,
    "mul": torch.mul,
    "neg": torch.neg,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    "pow": torch.pow,
    "reciprocal": torch.reciprocal,
    "sqrt": torch.sqrt,
    "sub": torch.sub,
}


def unfusing() -> dict[Any, Callable[..., Any]]:
    table: dict[Any, Callable[..., Any]] = {
        aten._transformer_encoder_layer_fwd.default: _encoder_layer,
        inductor_prims.fma: lambda a, b, c: a * b + c,
    }
    for name, function in _FOR_EACH.items():
        packet = getattr(aten, f"_foreach_{name}")
        for overload in {"default", "List", "Scalar", "ScalarList", "ScalarAndTensor", "Tensor"} & set(
            packet
        ):
            # This overload packs a list of numbers in a tensor.
            if not (overload == "Tensor" and name.startswith("addc")):
                table[getattr(packet, overload)] = functools.partial(_for_each, function)
    return table
