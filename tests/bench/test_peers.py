"""A race is fair only if the peers train the model that Vitrail trains."""

from functools import partial

import pytest
from torch_oracle import TorchTrainer, lively_weights, random_batches

from bench.case import Case, Shape
from bench.peers.jax_peer import JaxPeer
from bench.peers.recipe import LEARNING_RATE
from bench.peers.torch_peer import TorchPeer

SHAPE = Shape(layers=2, width=24, heads=3, context=10, vocab=31, batch=3)


@pytest.mark.parametrize("make_peer", [partial(TorchPeer, compiled=False), JaxPeer], ids=["torch", "jax"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-6), ("bf16", 2**-8)])
def test_a_peers_losses_are_the_oracles(make_peer, precision, tolerance):
    weights = lively_weights(SHAPE)
    batches = random_batches(SHAPE, 2) * 5
    oracle = TorchTrainer(SHAPE, weights, "fp64")
    peer = make_peer(Case(SHAPE, precision, threads=1), weights)
    peer.compile(*batches[0])

    expected = [oracle.step(*batch, LEARNING_RATE)[0] for batch in batches]
    assert [peer.step(*batch) for batch in batches] == pytest.approx(expected, rel=tolerance)
