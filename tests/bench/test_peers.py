"""A race is fair only if the peers train the model that Vitrail trains."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest
from torch_oracle import TorchTrainer, lively_weights, random_batches

from bench.training.case import Case, Shape
from bench.training.peers.jax_peer import JaxPeer
from bench.training.peers.recipe import LEARNING_RATE
from bench.training.peers.torch_peer import TorchPeer

SHAPE = Shape(layers=2, width=24, heads=3, context=10, vocab=31, batch=3)
BATCHES = random_batches(SHAPE, 2) * 5


@pytest.fixture(scope="module")
def other_process():
    """Once JAX has started its threads, a process is unsafe for later tests to fork."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def losses_of(make_peer, precision):
    peer = make_peer(Case(SHAPE, precision, threads=1), lively_weights(SHAPE))
    peer.compile(*BATCHES[0])
    return [peer.step(*batch) for batch in BATCHES]


@pytest.mark.parametrize("make_peer", [partial(TorchPeer, compiled=False), JaxPeer], ids=["torch", "jax"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-6), ("bf16", 2**-8)])
def test_a_peers_losses_are_the_oracles(other_process, make_peer, precision, tolerance):
    oracle = TorchTrainer(SHAPE, lively_weights(SHAPE), "fp64")
    expected = [oracle.step(*batch, LEARNING_RATE)[0] for batch in BATCHES]
    losses = other_process.submit(losses_of, make_peer, precision).result()
    assert losses == pytest.approx(expected, rel=tolerance)
