"""PyTorch, eager or compiled: fused attention, fused AdamW, and autocast for bf16."""

import sys
import time
from collections.abc import Callable
from functools import partial

import torch
import torch._dynamo  # Optimisers import this on first use; it is part of the idle process, not of training.
from torch.nn import functional

from bench.training.case import Case, Shape
from bench.training.peers import recipe
from bench.training.peers.recipe import Tokens, Weights
from bench.training.peers.serve import serve

Tensors = dict[str, torch.Tensor]
Layer = Callable[[torch.Tensor], torch.Tensor]
# From a weight and a bias.
LayerMaker = Callable[[torch.Tensor, torch.Tensor | None], Layer]


def digital_layer(weight: torch.Tensor, bias: torch.Tensor | None) -> Layer:
    return lambda x: functional.linear(x, weight, bias)


def mean_loss(
    shape: Shape, weights: Tensors, linears: dict[str, Layer], tokens: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.layer_norm(x, (shape.width,), scale, bias, recipe.NORM_EPSILON)

    def linear(name: str, x: torch.Tensor) -> torch.Tensor:
        return linears[f"{name}.weight"](x)

    def attend(x: torch.Tensor) -> torch.Tensor:
        q, k, v = (part.unflatten(-1, (shape.heads, -1)).transpose(1, 2) for part in x.chunk(3, -1))
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)

    x = functional.embedding(tokens, weights["wte.weight"]) + weights["wpe.weight"]
    for layer in range(shape.layers):
        block = f"h.{layer}"
        x = x + linear(
            f"{block}.attn.c_proj", attend(linear(f"{block}.attn.c_attn", norm(f"{block}.ln_1", x)))
        )
        hidden = functional.gelu(linear(f"{block}.mlp.c_fc", norm(f"{block}.ln_2", x)), approximate="tanh")
        x = x + linear(f"{block}.mlp.c_proj", hidden)
    logits = linear("wte", norm("ln_f", x))
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def as_parameter(name: str, tensor: torch.Tensor) -> torch.Tensor:
    """In the layout of torch.nn.Linear, which is the transpose of Hugging Face's."""
    is_linear = ".c_" in name and tensor.ndim == 2
    return torch.nn.Parameter(
        (tensor.T if is_linear else tensor).clone(memory_format=torch.contiguous_format)
    )


class TorchPeer:
    def __init__(
        self, case: Case, weights: Weights, *, compiled: bool, make_layer: LayerMaker = digital_layer
    ) -> None:
        self._weights = {name: as_parameter(name, torch.from_numpy(w)) for name, w in weights.items()}
        self._linears = {
            name: make_layer(weight, self._weights.get(name.replace(".weight", ".bias")))
            for name, weight in self._weights.items()
            if weight.ndim == 2 and name != "wpe.weight"
        }
        self._bf16 = case.precision == "bf16"
        self._compiled = compiled
        self._loss = partial(torch.compile(mean_loss, fullgraph=True) if compiled else mean_loss, case.shape)
        groups = [
            {"params": [w for w in self._weights.values() if w.ndim == rank], "weight_decay": decay}
            for rank, decay in ((2, recipe.WEIGHT_DECAY), (1, 0))
        ]
        self._optimizer = torch.optim.AdamW(
            groups, lr=recipe.LEARNING_RATE, betas=recipe.BETAS, eps=recipe.EPSILON, fused=True
        )

    def compile(self, tokens: Tokens, targets: Tokens) -> float | None:
        if not self._compiled:
            return None
        # Compilation happens inside the first pass, so it is what that takes beyond the second.
        start = time.perf_counter()
        self._find_gradients(tokens, targets)
        middle = time.perf_counter()
        self._find_gradients(tokens, targets)
        return (middle - start) - (time.perf_counter() - middle)

    def step(self, tokens: Tokens, targets: Tokens) -> float:
        loss = self._find_gradients(tokens, targets)
        torch.nn.utils.clip_grad_norm_(self._weights.values(), recipe.CLIP, foreach=True)
        self._optimizer.step()
        return loss

    def _find_gradients(self, tokens: Tokens, targets: Tokens) -> float:
        self._optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bf16):
            loss = self._loss(
                self._weights,
                self._linears,
                torch.from_numpy(tokens).long(),
                torch.from_numpy(targets).long(),
            )
        loss.backward()
        return float(loss.detach())


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    serve(partial(TorchPeer, compiled=sys.argv[1] == "torch-compile"))
