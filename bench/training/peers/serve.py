"""A peer's side of the protocol that bench/training/contestant.py describes."""

import json
import sys
import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from bench.process import open_answers
from bench.training.case import Case, Shape
from bench.training.peers.recipe import Tokens, Weights, initial_weights, random_tokens


class Peer(Protocol):
    def compile(self, tokens: Tokens, targets: Tokens) -> float | None:
        """Changes no weight. Returns the seconds spent compiling, or None if it has no compiler."""

    def step(self, tokens: Tokens, targets: Tokens) -> float:
        """Returns the loss, once the weights are updated."""


def serve(make_peer: Callable[[Case, Weights], Peer]) -> None:
    fields = json.loads(sys.argv[-1])
    case = Case(Shape(**fields.pop("shape")), **fields)
    random = np.random.default_rng(1)

    def batch() -> tuple[Tokens, Tokens]:
        return random_tokens(case.shape, random), random_tokens(case.shape, random)

    answer = open_answers()
    answer()
    if not sys.stdin.readline():
        return
    peer = make_peer(case, initial_weights(case.shape))
    answer(compile_s=peer.compile(*batch()))
    for _ in sys.stdin:
        tokens, targets = batch()
        start = time.perf_counter()
        loss = peer.step(tokens, targets)
        answer(step_s=time.perf_counter() - start, loss=loss)
