"""Markdown tables of the photonic races."""

from collections.abc import Sequence

from bench.markdown import Column, conditions, mean_and_lowest, table
from bench.training.contestant import ANALOG_PEERS, FORWARD_CHIP, OURS, on_hardware
from bench.training.race import Race, Result
from bench.training.report import Cell, compile_cell, race_table, slowdown_cell, speedup, step_cell


def analog_speedup(race: Race) -> float:
    return speedup(race, on_hardware(FORWARD_CHIP), ANALOG_PEERS)


def memory_ratio_cell(race: Race, result: Result) -> str:
    used, digital = (each.peak_bytes - each.idle_bytes for each in (result, race.results[OURS]))
    return f"{used / 2**20:,.0f} ({used / digital:.2f}x)"


def core_table(title: str, races: Sequence[Race], cell: Cell) -> str:
    """A row for each contestant, with a column for each race."""

    def column(race: Race) -> Column[str]:
        return str(race.case.shape), lambda name: cell(race, race.results[name])

    label: Column[str] = ("Hardware", lambda name: name.partition("@")[2] or "digital")
    return table(title, list(races[0].results), [label], list(map(column, races)))


def markdown(peer_races: Sequence[Race], core_races: Sequence[Race]) -> str:
    if not peer_races and not core_races:
        return "Neither an analog peer nor any hardware was chosen."
    first = [*peer_races, *core_races][0]
    sections = [conditions(first.machine, first.case.threads, tuned_malloc=first.case.tuned_malloc)]
    if peer_races:
        ratio: Column[Race] = ("Best aihwkit / Vitrail", lambda race: f"{analog_speedup(race):.2f}x")
        sections += [
            race_table("Median step with analog forward products, ms", peer_races, step_cell, [ratio]),
            f"{mean_and_lowest([analog_speedup(race) for race in peer_races])} "
            f"`{OURS}` and `torch-eager` are digital.",
        ]
    if core_races:
        sections += [
            core_table("Median step on each core, ms", core_races, slowdown_cell),
            core_table("Peak memory beyond the idle process, MiB", core_races, memory_ratio_cell),
            core_table("Compile time on each core, s: cold / from the cache", core_races, compile_cell),
            "A column is a shape: layers, width, heads, context, vocabulary, batch.",
        ]
    return "\n\n".join(sections)
