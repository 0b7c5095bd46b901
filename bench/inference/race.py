"""Checks each contestant's output, then times them in turns, so that slow spells fall on all alike."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.inference.case import Case, Files
from bench.inference.contestant import INDUCTORS, Contestants, precision_run
from bench.process import ContestantError

# Eager PyTorch's own autocast is off by 0.005 to 0.02 on these models.
ERROR_BOUNDS = {"fp32": 1e-4, "bf16": 0.05}
# A call this long averages out its own noise.
LONG_CALL_S = 0.25
ROUNDS_OF_LONG_CALLS = 3
# Past this, the contestants' activations do not fit in memory together, so each runs alone.
HUGE_INPUT_BYTES = 1 << 29


@dataclass(frozen=True)
class Rules:
    rounds: int
    turn_s: float
    # Where Inductor may keep its code between runs. With none, it compiles cold like the others.
    inductor_cache: Path | None


@dataclass
class Result:
    failure: str | None = None
    error: float | None = None
    cold_compile_s: float | None = None
    # The median call of each turn.
    turns_s: list[float] = field(default_factory=list)

    @property
    def call_s(self) -> float | None:
        return None if self.failure else statistics.median(self.turns_s)


@dataclass
class Race:
    case: Case
    flops: int
    peak_flops: float | None
    results: dict[str, Result]


@contextmanager
def noting_failure(result: Result) -> Iterator[None]:
    try:
        yield
    except ContestantError as error:
        result.failure = result.failure or str(error)


@dataclass(frozen=True)
class Referee:
    race: Race
    files: Files
    rules: Rules
    contestants: Contestants

    def run(self) -> None:
        """Fills in the race's results. A contestant that fails drops out."""
        names = list(self.race.results)
        huge = self.files.input.stat().st_size > HUGE_INPUT_BYTES
        for heat in [[name] for name in names] if huge else [names]:
            with TemporaryDirectory(prefix="vitrail-bench-") as scratch:
                self._run_heat(heat, Path(scratch))
                for name in filter(self.contestants.is_running, heat):
                    with noting_failure(self.race.results[name]):
                        self.contestants.ask(name, "unload", trim_heap=huge)

    def _run_heat(self, names: Sequence[str], scratch: Path) -> None:
        results = self.race.results
        calls_s = []
        for name in names:
            with noting_failure(results[name]):
                calls_s.append(self._warm_up(name, scratch / name))
        long_calls = max(calls_s, default=0) > LONG_CALL_S
        for _ in range(min(self.rules.rounds, ROUNDS_OF_LONG_CALLS) if long_calls else self.rules.rounds):
            for name in names:
                if not results[name].failure:
                    with noting_failure(results[name]):
                        results[name].turns_s.append(self._take_turn(name))

    def _warm_up(self, name: str, empty_cache: Path) -> float:
        """Compiles the model and checks its output. Returns the length of a call."""
        case, result = self.race.case, self.race.results[name]
        kept_cache = self.rules.inductor_cache if name in INDUCTORS else None
        cache = kept_cache or empty_cache
        facts = self.contestants.ask(
            name, "load", case=asdict(case), folder=str(self.files.folder), cache=str(cache)
        )
        bound = ERROR_BOUNDS[precision_run(name, case.precision)]
        if not facts["error"] <= bound:
            raise ContestantError(f"its output is off by {facts['error']:.2g}, past the bound of {bound}")
        result.error = facts["error"]
        call_s = self._take_turn(name)
        if not kept_cache:
            result.cold_compile_s = max(0, facts["first_result_s"] - call_s)
        return call_s

    def _take_turn(self, name: str) -> float:
        return float(self.contestants.ask(name, "turn", turn_s=self.rules.turn_s)["call_s"])
