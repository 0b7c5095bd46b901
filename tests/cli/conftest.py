import pytest
from vitrail_cli import train, write_corpus


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("data") / "corpus.txt")


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """A finished run, which no test changes."""
    out = tmp_path_factory.mktemp("trained") / "run"
    train(corpus, out)
    return out
