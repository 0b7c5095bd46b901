"""Markdown tables of races' results."""

import math
import statistics
from collections.abc import Callable, Sequence

from bench.case import Shape, weight_shapes
from bench.contestant import OURS, PEERS
from bench.race import Race, Result

Column = tuple[str, Callable[[Race], str]]
Cell = Callable[[Race, Result], str]


def state_bytes(shape: Shape) -> int:
    """Of the fp32 weights, their gradients and AdamW's two moments."""
    return 4 * 4 * sum(math.prod(size) for size in weight_shapes(shape).values())


def speedup(race: Race) -> float:
    best_peer_s = min(result.step_s for name, result in race.results.items() if name in PEERS)
    return best_peer_s / race.results[OURS].step_s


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


def ablation_cell(race: Race, result: Result) -> str:
    return f"{step_cell(race, result)} ({result.step_s / race.results[OURS].step_s:.2f}x)"


def table(title: str, races: Sequence[Race], cell: Cell, extra: Sequence[Column] = ()) -> str:
    """A row for each race, with a column for each contestant and then the extra columns."""
    header = ["Layers, width, heads, context, vocabulary, batch", "Precision", *races[0].results]
    rows = [[*header, *(name for name, _ in extra)]]
    rows.append(["---", "---", *["---:"] * (len(rows[0]) - 2)])
    for race in races:
        cells = [cell(race, result) for result in race.results.values()]
        rows.append([str(race.case.shape), race.case.precision, *cells, *(show(race) for _, show in extra)])
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def speed_sections(races: Sequence[Race]) -> list[str]:
    title = "Median step, ms"
    if OURS not in races[0].results:
        return [table(title, races, step_cell)]
    share: Column = ("Share of peak", share_of_peak)
    if len(races[0].results) == 1:
        return [table(title, races, step_cell, [share])]
    ratio: Column = ("Best peer / Vitrail", lambda race: f"{speedup(race):.2f}x")
    speedups = [speedup(race) for race in races]
    return [
        table(title, races, step_cell, [ratio, share]),
        f"Geometric mean {statistics.geometric_mean(speedups):.2f}x, lowest {min(speedups):.2f}x.",
    ]


def markdown(races: Sequence[Race], ablations: Sequence[Race]) -> str:
    first = [*races, *ablations][0]
    malloc = "tuned malloc" if first.case.tuned_malloc else "stock malloc"
    sections = [f"{first.machine or 'This machine'}; threads: {first.case.threads}; peers with {malloc}."]
    if races:
        sections += [
            *speed_sections(races),
            table("Compile time, s: cold / from the cache", races, compile_cell),
            table("Peak memory, MiB: in all / beyond the idle process and the state", races, memory_cell),
            "The state is the weights, their gradients and AdamW's two moments: 16 bytes for each weight.",
        ]
    if ablations:
        sections.append(table("Median step with one pass switched off, ms", ablations, ablation_cell))
    return "\n\n".join(sections)
