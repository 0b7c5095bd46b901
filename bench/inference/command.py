"""The inference suite's part of the command."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.inference.case import Case
from bench.inference.contestant import OURS, PEERS, Contestants
from bench.inference.export import exported
from bench.inference.models import MODELS, STANDARD, TRIVIAL, UNTUNED
from bench.inference.race import Race, Referee, Result, Rules
from bench.inference.report import markdown, progress_line
from bench.markdown import conditions
from bench.process import ROOT, ContestantError
from bench.training.contestant import measure_peak

CONTESTANTS = (*OURS, *PEERS)
DEFAULT_CONTESTANTS = tuple(name for name in CONTESTANTS if name != "inductor-autotune")
TURN_S = 0.1
MODEL_SETS = {"standard": STANDARD, "untuned": UNTUNED}


def batch_argument(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive size")
    return int(text)


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--models",
        nargs="+",
        choices=[*MODEL_SETS, *MODELS],
        default=["standard"],
        metavar="MODEL",
        help=f"standard (the default: {', '.join(STANDARD)}), untuned ({', '.join(UNTUNED)}), or some",
    )
    group.add_argument("--batches", nargs="+", type=batch_argument, default=[1, 16], help="default: 1 16")
    group.add_argument("--all-cold", action="store_true", help="time Inductor's compile in every case")
    group.add_argument(
        "--store",
        type=Path,
        default=ROOT / "build/bench/inference",
        metavar="DIR",
        help="where ONNX files and Inductor's code are kept",
    )


def cases_for(options: argparse.Namespace) -> list[Case]:
    """The trivial model is first, so that what a process sets up only once is in no other's compile time."""
    models = [model for name in options.models for model in MODEL_SETS.get(name, [name]) if model != TRIVIAL]
    cases = [
        Case(model, batch, precision, options.threads)
        for batch in options.batches
        for model in models
        for precision in options.precisions
    ]
    return [Case(TRIVIAL, 1, "fp32", options.threads), *dict.fromkeys(cases)]


def measure_peaks(options: argparse.Namespace) -> tuple[str | None, dict[str, float]]:
    """The machine's name and each precision's best FLOP/s. The race can go on without them."""
    machine, peaks = None, {}
    try:
        for precision in options.precisions:
            machine, peaks[precision] = measure_peak(precision, options.threads, options.program.resolve())
    except (OSError, ContestantError) as error:
        print(f"cannot measure the peak rate: {error}", file=sys.stderr)
    return machine, peaks


def run(names: Sequence[str], turn_s: float, options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Returns the report and every measurement."""
    machine, peaks = measure_peaks(options)
    store, tuned_malloc = options.store.resolve(), not options.stock_malloc
    races: list[Race] = []
    with Contestants(options.threads, tuned_malloc=tuned_malloc) as contestants:
        for case in cases_for(options):
            cold = options.all_cold or all(race.case.model != case.model for race in races)
            rules = Rules(options.rounds, turn_s, None if cold else store / "inductor")
            flops = case.batch * MODELS[case.model].flops()
            race = Race(case, flops, peaks.get(case.precision), {name: Result() for name in names})
            Referee(race, exported(case.model, case.batch, store / "models"), rules, contestants).run()
            print(progress_line(race), file=sys.stderr)
            races.append(race)
    report = f"{conditions(machine, options.threads, tuned_malloc=tuned_malloc)}\n\n{markdown(races)}"
    return report, {"machine": machine, "races": list(map(asdict, races))}
