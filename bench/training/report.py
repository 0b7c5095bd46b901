"""Markdown tables of races' results."""

import math
from collections.abc import Callable, Sequence

from bench.markdown import Column, conditions, mean_and_lowest, table
from bench.training.case import Shape, weight_shapes
from bench.training.contestant import OURS, PEERS
from bench.training.race import Race, Result

Cell = Callable[[Race, Result], str]


def state_bytes(shape: Shape) -> int:
    """Of the fp32 weights, their gradients and AdamW's two moments."""
    return 4 * 4 * sum(math.prod(size) for size in weight_shapes(shape).values())


def speedup(race: Race, ours: str = OURS, peers: Sequence[str] = PEERS) -> float:
    best_peer_s = min(result.step_s for name, result in race.results.items() if name in peers)
    return best_peer_s / race.results[ours].step_s


def share_of_peak(race: Race) -> str:
    assert race.flops_per_step is not None and race.peak_flops is not None
    share = race.flops_per_step / race.results[OURS].step_s / race.peak_flops
    return f"{share:.0%} of {race.peak_flops / 1e9:,.0f} GFLOP/s"


def step_cell(_: Race, result: Result) -> str:
    return f"{result.step_s * 1e3:,.1f}"


def compile_cell(_: Race, result: Result) -> str:
    if result.cold_compile_s is None:
        return "none"
    return f"{result.cold_compile_s:.2f} / {result.cached_compile_s:.2f}"


def memory_cell(race: Race, result: Result) -> str:
    beyond_state = result.peak_bytes - result.idle_bytes - state_bytes(race.case.shape)
    return f"{result.peak_bytes / 2**20:,.0f} / {round(beyond_state / 2**20):,}"


def slowdown_cell(race: Race, result: Result) -> str:
    return f"{step_cell(race, result)} ({result.step_s / race.results[OURS].step_s:.2f}x)"


def race_table(title: str, races: Sequence[Race], cell: Cell, extra: Sequence[Column[Race]] = ()) -> str:
    """A row for each race, with a column for each contestant and then the extra columns."""

    def column(name: str) -> Column[Race]:
        return name, lambda race: cell(race, race.results[name])

    labels: list[Column[Race]] = [
        ("Layers, width, heads, context, vocabulary, batch", lambda race: str(race.case.shape)),
        ("Precision", lambda race: race.case.precision),
    ]
    return table(title, races, labels, [*map(column, races[0].results), *extra])


def speed_sections(races: Sequence[Race]) -> list[str]:
    title = "Median step, ms"
    if OURS not in races[0].results:
        return [race_table(title, races, step_cell)]
    share: Column[Race] = ("Share of peak", share_of_peak)
    if len(races[0].results) == 1:
        return [race_table(title, races, step_cell, [share])]
    ratio: Column[Race] = ("Best peer / Vitrail", lambda race: f"{speedup(race):.2f}x")
    return [
        race_table(title, races, step_cell, [ratio, share]),
        mean_and_lowest([speedup(race) for race in races]),
    ]


def markdown(races: Sequence[Race], ablations: Sequence[Race]) -> str:
    first = [*races, *ablations][0]
    sections = [conditions(first.machine, first.case.threads, tuned_malloc=first.case.tuned_malloc)]
    if races:
        sections += [
            *speed_sections(races),
            race_table("Compile time, s: cold / from the cache", races, compile_cell),
            race_table(
                "Peak memory, MiB: in all / beyond the idle process and the state", races, memory_cell
            ),
            "The state is the weights, their gradients and AdamW's two moments: 16 bytes for each weight.",
        ]
    if ablations:
        sections.append(race_table("Median step with one pass switched off, ms", ablations, slowdown_cell))
    return "\n\n".join(sections)
