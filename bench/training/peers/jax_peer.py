"""JAX: the whole step in one compiled function, which updates its donated state in place."""

import time
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from bench.training.case import Case
from bench.training.peers import recipe
from bench.training.peers.recipe import Tokens, Weights
from bench.training.peers.serve import serve

Arrays = dict[str, jax.Array]


class State(NamedTuple):
    weights: Arrays
    first_moments: Arrays
    second_moments: Arrays
    steps: jax.Array


def mean_loss(case: Case, weights: Arrays, tokens: jax.Array, targets: jax.Array) -> jax.Array:
    shape = case.shape
    operand_type = jnp.bfloat16 if case.precision == "bf16" else jnp.float32

    def product(a: jax.Array, b: jax.Array) -> jax.Array:
        return jnp.matmul(a.astype(operand_type), b.astype(operand_type), preferred_element_type=jnp.float32)

    def norm(name: str, x: jax.Array) -> jax.Array:
        centred = x - x.mean(-1, keepdims=True)
        scale = jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + recipe.NORM_EPSILON)
        return centred * scale * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name: str, x: jax.Array) -> jax.Array:
        return product(x, weights[f"{name}.weight"]) + weights[f"{name}.bias"]

    def attend(x: jax.Array) -> jax.Array:
        q, k, v = x.reshape(shape.batch, shape.context, 3, shape.heads, -1).transpose(2, 0, 3, 1, 4)
        scores = product(q, k.mT) * q.shape[-1] ** -0.5
        probabilities = jax.nn.softmax(jnp.where(jnp.tri(shape.context, dtype=bool), scores, -jnp.inf))
        return product(probabilities, v).transpose(0, 2, 1, 3).reshape(-1, shape.width)

    x = (weights["wte.weight"][tokens] + weights["wpe.weight"]).reshape(-1, shape.width)
    for layer in range(shape.layers):
        block = f"h.{layer}"
        x += linear(f"{block}.attn.c_proj", attend(linear(f"{block}.attn.c_attn", norm(f"{block}.ln_1", x))))
        hidden = jax.nn.gelu(linear(f"{block}.mlp.c_fc", norm(f"{block}.ln_2", x)), approximate=True)
        x += linear(f"{block}.mlp.c_proj", hidden)
    logits = product(norm("ln_f", x), weights["wte.weight"].T)
    chosen = jnp.take_along_axis(logits, targets.reshape(-1, 1), -1)
    return (jax.nn.logsumexp(logits, -1, keepdims=True) - chosen).mean()


def train_step(case: Case, state: State, tokens: jax.Array, targets: jax.Array) -> tuple[State, jax.Array]:
    loss, gradients = jax.value_and_grad(partial(mean_loss, case))(state.weights, tokens, targets)
    norm = jnp.sqrt(sum(jnp.vdot(gradient, gradient) for gradient in gradients.values()))
    clip = jnp.minimum(1, recipe.CLIP / (norm + 1e-6))
    beta1, beta2 = recipe.BETAS
    updated = State({}, {}, {}, state.steps + 1)
    for name, weight in state.weights.items():
        gradient = gradients[name] * clip
        first = beta1 * state.first_moments[name] + (1 - beta1) * gradient
        second = beta2 * state.second_moments[name] + (1 - beta2) * jnp.square(gradient)
        deviation = jnp.sqrt(second / (1 - beta2**updated.steps))
        change = first / (1 - beta1**updated.steps) / (deviation + recipe.EPSILON)
        if weight.ndim == 2:
            change += recipe.WEIGHT_DECAY * weight
        updated.weights[name] = weight - recipe.LEARNING_RATE * change
        updated.first_moments[name] = first
        updated.second_moments[name] = second
    return updated, loss


class JaxPeer:
    def __init__(self, case: Case, weights: Weights) -> None:
        def zeros() -> Arrays:
            return {name: jnp.zeros_like(weight) for name, weight in weights.items()}

        self._state = State(jax.tree.map(jnp.array, weights), zeros(), zeros(), jnp.zeros((), jnp.float32))
        self._step = jax.jit(partial(train_step, case), donate_argnums=0)

    def compile(self, tokens: Tokens, targets: Tokens) -> float:
        start = time.perf_counter()
        self._step = self._step.lower(self._state, tokens, targets).compile()
        return time.perf_counter() - start

    def step(self, tokens: Tokens, targets: Tokens) -> float:
        self._state, loss = jax.block_until_ready(self._step(self._state, tokens, targets))
        return float(loss)


if __name__ == "__main__":
    # Starts the back end, which is part of the idle process, not of training.
    jnp.zeros(1).block_until_ready()
    serve(JaxPeer)
