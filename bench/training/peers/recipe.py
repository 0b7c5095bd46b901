"""The weights, data and optimiser settings that the peers share. The settings are Vitrail's defaults."""

import numpy as np
from numpy.typing import NDArray

from bench.training.case import Shape, weight_shapes

LEARNING_RATE = 1e-4
BETAS = (0.9, 0.99)
EPSILON = 1e-8
WEIGHT_DECAY = 0.1
CLIP = 1.0
NORM_EPSILON = 1e-5

Weights = dict[str, NDArray[np.float32]]
Tokens = NDArray[np.int32]


def initial_weights(shape: Shape) -> Weights:
    random = np.random.default_rng(0)

    def initial(name: str, size: tuple[int, ...]) -> NDArray[np.float32]:
        if len(size) == 2:
            return random.standard_normal(size, np.float32) * np.float32(0.02)
        return np.full(size, 0 if name.endswith(".bias") else 1, np.float32)

    return {name: initial(name, size) for name, size in weight_shapes(shape).items()}


def random_tokens(shape: Shape, random: np.random.Generator) -> Tokens:
    return random.integers(shape.vocab, size=(shape.batch, shape.context), dtype=np.int32)
