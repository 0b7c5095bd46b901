"""Times contestants in turns, so that a machine's slow spells fall on all of them alike."""

import statistics
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.training.case import Case
from bench.training.contestant import OURS, Contestant

# A peer's heap is still growing in its first few steps.
WARM_UP_STEPS = 4


@dataclass(frozen=True)
class Rules:
    program: Path
    rounds: int
    turn_s: float


@dataclass
class Result:
    idle_bytes: int
    peak_bytes: int = 0
    cold_compile_s: float | None = None
    cached_compile_s: float | None = None
    steps_s: list[float] = field(default_factory=list)

    @property
    def step_s(self) -> float:
        return statistics.median(self.steps_s)


@dataclass
class Race:
    case: Case
    results: dict[str, Result] = field(default_factory=dict)
    # These three are known if Vitrail took part.
    machine: str | None = None
    flops_per_step: float | None = None
    peak_flops: float | None = None


def measure_restart(name: str, case: Case, rules: Rules, cache: Path) -> Result:
    """Compile time from a full cache, and memory, which a heap that never shrinks would overstate."""
    with Contestant(name, replace(case, tuned_malloc=False), rules.program, cache) as contestant:
        facts = contestant.prepare()
        contestant.step()
        contestant.forget_peak_memory()
        contestant.step()
        return Result(facts["idle_bytes"], contestant.peak_bytes(), cached_compile_s=facts["compile_s"])


def take_turn(contestant: Contestant, turn_s: float) -> list[float]:
    steps_s = [contestant.step()]
    while sum(steps_s) < turn_s:
        steps_s.append(contestant.step())
    contestant.wait_until_idle()
    return steps_s


def run_race(names: Sequence[str], case: Case, rules: Rules) -> Race:
    race = Race(case)
    with ExitStack() as stack:
        contestants = []
        for name in names:
            print(f"{case.shape} in {case.precision}: preparing {name}", file=sys.stderr)
            cache = Path(stack.enter_context(TemporaryDirectory(prefix="vitrail-bench-")))
            contestant = stack.enter_context(Contestant(name, case, rules.program, cache))
            facts = contestant.prepare()
            race.results[name] = measure_restart(name, case, rules, cache)
            race.results[name].cold_compile_s = facts["compile_s"]
            if name == OURS:
                race.machine = facts["machine"]
                race.flops_per_step = facts["flops_per_step"]
                race.peak_flops = facts["peak_flops"]
            for _ in range(WARM_UP_STEPS):
                contestant.step()
            contestant.wait_until_idle()
            contestants.append(contestant)

        for _ in range(rules.rounds):
            for contestant in contestants:
                race.results[contestant.name].steps_s += take_turn(contestant, rules.turn_s)
    medians = ", ".join(f"{name} {result.step_s * 1e3:.1f} ms" for name, result in race.results.items())
    print(f"{case.shape} in {case.precision}: {medians}", file=sys.stderr)
    return race
