import logging
from dataclasses import dataclass, field

import pytest
import torch

from vitrail._native import graph


@dataclass
class Observed:
    """What the back end has done during a test."""

    caplog: pytest.LogCaptureFixture
    programs: list[str] = field(default_factory=list)
    """The graph of each program that was compiled, as text."""

    @property
    def messages(self):
        records = self.caplog.get_records("call")
        return [
            each.getMessage()
            for each in records
            if each.name.startswith("vitrail") and each.levelno >= logging.WARNING
        ]


@pytest.fixture
def observed(caplog, monkeypatch):
    """Also starts the test with an empty Dynamo cache and a fixed seed."""
    torch.compiler.reset()
    torch.manual_seed(0)
    seen, launcher = Observed(caplog), graph.Launcher

    def recording(program, *arguments, **keywords):
        seen.programs.append(str(program))
        return launcher(program, *arguments, **keywords)

    monkeypatch.setattr(graph, "Launcher", recording)
    return seen


@pytest.fixture
def whole(observed):
    """Fails the test if it compiles nothing, or leaves an operator to PyTorch."""
    yield observed
    assert observed.programs
    assert observed.messages == []
