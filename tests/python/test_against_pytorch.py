"""From the same weights and batches, Vitrail's losses, gradients and optimiser steps are PyTorch's.

The reference runs in fp64. An error is the norm of a difference over the norm of the reference, for one
tensor or one series. In fp32 it has a fixed bound; in bf16, a multiple of autocast's own error.
"""

import platform
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
import trainer_probe
from torch_oracle import TorchTrainer, lively_weights, random_batches

from bench.training.case import Shape

LEARNING_RATES = np.linspace(2e-3, 2e-4, 10)
SERIES = ("loss", "gradient norm")
FP32_BOUND = 1e-5
# An update is a small difference of two fp32 weights.
FP32_BOUND_ON_UPDATES = 1e-4


@dataclass(frozen=True)
class Setup:
    shape: Shape
    micro_batches: int = 1
    threads: int = 2
    target: str = ""
    # At the usual 1e-8, the rounding of a gradient near zero decides the sign of a whole update. A tensor's
    # error is then a matter of luck, for PyTorch too.
    epsilon: float = 1e-3

    @property
    def micro_batch(self):
        return self.shape.batch // self.micro_batches


ODD = Shape(layers=2, width=57, heads=3, context=37, vocab=101, batch=5)
LONG = Shape(layers=1, width=160, heads=2, context=300, vocab=90, batch=2)
SETUPS = {
    "tiny": Setup(Shape(layers=4, width=128, heads=4, context=64, vocab=65, batch=12)),
    "odd": Setup(ODD, threads=3),
    "long": Setup(LONG),
    "large-vocabulary": Setup(Shape(layers=1, width=48, heads=1, context=96, vocab=9001, batch=6)),
    "accumulated": Setup(Shape(layers=2, width=64, heads=2, context=70, vocab=77, batch=6), micro_batches=3),
    "one-thread": Setup(ODD, threads=1),
}
if platform.machine() == "x86_64":
    SETUPS |= {"odd-avx2": Setup(ODD, target="avx2"), "long-avx2": Setup(LONG, target="avx2")}


def measure_losses(trainer, setup):
    sums = []
    for tokens, targets in random_batches(setup.shape, 16):
        some_left_out = np.where(targets % 7 == 3, -1, targets)
        sums.append(trainer.loss_sum(tokens[: setup.micro_batch], some_left_out[: setup.micro_batch]))
    return {"loss": np.array(sums)}


def measure_gradients(trainer, setup):
    [(tokens, targets)] = random_batches(setup.shape, 1)
    return trainer.gradients(tokens[: setup.micro_batch], targets[: setup.micro_batch])


def measure_ten_steps(trainer, setup):
    before = trainer.weights()
    batches = random_batches(setup.shape, len(LEARNING_RATES))
    steps = np.array(
        [trainer.step(*batch, rate) for batch, rate in zip(batches, LEARNING_RATES, strict=True)]
    )
    return {
        "loss": steps[:, 0],
        "gradient norm": steps[:, 1],
        **{f"update of {k}": w - before[k] for k, w in trainer.weights().items()},
        **{f"first moment of {k}": moment for k, moment in trainer.first_moments().items()},
        **{f"second moment of {k}": moment for k, moment in trainer.second_moments().items()},
    }


@cache
def in_pytorch(measure, setup, precision):
    return measure(TorchTrainer(setup.shape, lively_weights(setup.shape), precision, setup.epsilon), setup)


def in_vitrail(measure, setup, precision):
    weights = lively_weights(setup.shape)
    trainer = trainer_probe.Trainer(
        setup.shape, weights, precision, setup.epsilon, setup.micro_batch, setup.threads
    )
    return measure(trainer, setup)


def errors(measured, reference):
    assert {k: v.shape for k, v in measured.items()} == {k: v.shape for k, v in reference.items()}
    return {k: np.linalg.norm(measured[k] - exact) / np.linalg.norm(exact) for k, exact in reference.items()}


@pytest.mark.parametrize("measure", [measure_losses, measure_gradients, measure_ten_steps])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_agrees_with_pytorch(setup, precision, measure, monkeypatch):
    monkeypatch.setenv("VITRAIL_TARGET", setup.target)
    reference = in_pytorch(measure, setup, "fp64")
    if precision == "fp32":
        bounds = {k: FP32_BOUND_ON_UPDATES if k.startswith("update") else FP32_BOUND for k in reference}
    else:
        autocasts = errors(in_pytorch(measure, setup, "bf16"), reference)
        # A series is only a few numbers, so the ratio of two errors on it scatters more than on a tensor.
        bounds = {k: (3 if k in SERIES else 2) * error for k, error in autocasts.items()}

    ours = errors(in_vitrail(measure, setup, precision), reference)
    assert {k: (error, bounds[k]) for k, error in ours.items() if not error <= bounds[k]} == {}


def test_follows_pytorchs_losses_at_the_default_epsilon():
    setup = replace(SETUPS["tiny"], epsilon=1e-8)
    ours = errors(in_vitrail(measure_ten_steps, setup, "fp32"), in_pytorch(measure_ten_steps, setup, "fp64"))
    assert all(ours[series] <= FP32_BOUND for series in SERIES), ours
