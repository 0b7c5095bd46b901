"""Markdown tables of races' results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bench.inference.contestant import INDUCTORS, OURS, PEERS, VITRAIL_ONNX, VITRAIL_TORCH, precision_run
from bench.inference.models import STANDARD, TRIVIAL, UNTUNED
from bench.inference.race import Race
from bench.markdown import Column, mean_and_lowest, table

MISSING = "-"
LABELS: list[Column[Race]] = [
    ("Model", lambda race: race.case.model),
    ("Batch", lambda race: str(race.case.batch)),
    ("Precision", lambda race: race.case.precision),
]


@dataclass(frozen=True)
class Ratio:
    """How many times faster one of ours is than the best of its rivals."""

    title: str
    ours: str
    rivals: Sequence[str]

    def applies_to(self, race: Race) -> bool:
        return self.ours in race.results and any(name in race.results for name in self.rivals)

    def of(self, race: Race) -> float | None:
        ours_s = race.results[self.ours].call_s
        rivals_s = [result.call_s for name, result in race.results.items() if name in self.rivals]
        best_s = min(filter(None, rivals_s), default=None)
        return best_s / ours_s if best_s and ours_s else None

    def cell(self, race: Race) -> str:
        ratio = self.of(race)
        return f"{ratio:.2f}x" if ratio else MISSING

    def summary(self, races: Sequence[Race]) -> str:
        ratios = list(filter(None, map(self.of, races)))
        left_out = f" Failed cases left out: {len(races) - len(ratios)}." if len(ratios) < len(races) else ""
        return f"- {self.title}: {mean_and_lowest(ratios) if ratios else 'no figures.'}{left_out}"


RATIOS = (
    Ratio("Best peer / ONNX", VITRAIL_ONNX, PEERS),
    Ratio("Best peer / torch", VITRAIL_TORCH, PEERS),
    Ratio("Inductor / torch", VITRAIL_TORCH, INDUCTORS),
)


def call_cell(name: str, race: Race, unit_s: float = 1e-3) -> str:
    call_s, precision = race.results[name].call_s, precision_run(name, race.case.precision)
    if call_s is None:
        return "failed"
    return f"{call_s / unit_s:,.2f}" + ("" if precision == race.case.precision else f" ({precision})")


def compile_cell(name: str, race: Race) -> str:
    seconds = race.results[name].cold_compile_s
    return MISSING if seconds is None else f"{seconds:.2f}"


def share_cell(name: str, race: Race) -> str:
    call_s = race.results[name].call_s
    return f"{race.flops / call_s / race.peak_flops:.0%}" if call_s and race.peak_flops else MISSING


def contestant_columns(races: Sequence[Race], cell: Callable[[str, Race], str]) -> list[Column[Race]]:
    return [(name, partial(cell, name)) for name in races[0].results]


def model_sections(title: str, races: Sequence[Race]) -> list[str]:
    if not races:
        return []
    ratios = [ratio for ratio in RATIOS if ratio.applies_to(races[0])]
    speeds: list[Column[Race]] = [
        *contestant_columns(races, call_cell),
        *((ratio.title, ratio.cell) for ratio in ratios),
        *((f"Share of peak, {name}", partial(share_cell, name)) for name in OURS if name in races[0].results),
    ]
    return [
        table(f"{title}: median call, ms", races, LABELS, speeds),
        "\n".join(ratio.summary(races) for ratio in ratios),
        table(f"{title}: cold compile, s", races, LABELS, contestant_columns(races, compile_cell)),
    ]


def overhead_section(races: Sequence[Race]) -> str:
    columns = contestant_columns(races, partial(call_cell, unit_s=1e-6))
    return table("A call of a trivial model, µs", races, [], columns)


def failures(races: Sequence[Race]) -> list[str]:
    return [
        f"- {name} failed on {race.case}: {result.failure}"
        for race in races
        for name, result in race.results.items()
        if result.failure
    ]


def progress_line(race: Race) -> str:
    times = ", ".join(f"{name} {call_cell(name, race)}" for name in race.results)
    ratios = [f"{ratio.title} {ratio.cell(race)}" for ratio in RATIOS if ratio.applies_to(race)]
    return "\n".join(["; ".join([f"{race.case}, ms: {times}", *ratios]), *failures([race])])


def markdown(races: Sequence[Race]) -> str:
    peaks = {race.case.precision: race.peak_flops for race in races if race.peak_flops}
    sections = [
        " ".join(f"Peak in {precision}: {peak / 1e9:,.0f} GFLOP/s." for precision, peak in peaks.items()),
        *model_sections("Standard models", [race for race in races if race.case.model in STANDARD]),
        *model_sections("Untuned models", [race for race in races if race.case.model in UNTUNED]),
        *(overhead_section([race]) for race in races if race.case.model == TRIVIAL),
        "\n".join(failures(races)),
    ]
    return "\n\n".join(filter(None, sections))
