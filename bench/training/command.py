"""The training suite's part of the command."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bench.training.case import NAMED_SHAPES, Case, Shape, parse_shape
from bench.training.contestant import ABLATIONS, OURS, PEERS
from bench.training.race import Rules, run_race
from bench.training.report import markdown

CONTESTANTS = DEFAULT_CONTESTANTS = (OURS, *PEERS, *ABLATIONS)
TURN_S = 1.0


def shape_argument(text: str) -> Shape:
    try:
        return parse_shape(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from error


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--shapes",
        nargs="+",
        type=shape_argument,
        metavar="SHAPE",
        help=f"{', '.join(NAMED_SHAPES)} (the default is all), or layers,width,heads,context,vocab,batch; "
        "for the photonic suite too",
    )


def run(contestants: Sequence[str], turn_s: float, options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Returns the report and every measurement."""
    rules = Rules(options.program.resolve(), options.rounds, turn_s)
    cases = [
        Case(shape, precision, options.threads, tuned_malloc=not options.stock_malloc)
        for shape in options.shapes or NAMED_SHAPES.values()
        for precision in options.precisions
    ]
    # Two races for each case, because seven copies of a large model do not fit in memory together.
    rivals = [name for name in contestants if name not in ABLATIONS]
    ablated = [name for name in contestants if name in ABLATIONS]
    races = [run_race(rivals, case, rules) for case in cases if rivals]
    ablations = [run_race([OURS, *ablated], case, rules) for case in cases if ablated]
    measurements = {"races": list(map(asdict, races)), "ablations": list(map(asdict, ablations))}
    return markdown(races, ablations), measurements
