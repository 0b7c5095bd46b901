"""The photonic suite's part of the command. Its races are the training suite's, in fp32."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bench.photonic.hardware import EACH_KIND, hardware_argument
from bench.photonic.report import markdown
from bench.training.case import NAMED_SHAPES, Case
from bench.training.contestant import ANALOG_PEERS, FORWARD_CHIP, OURS, on_hardware
from bench.training.race import Race, Rules, run_race

CONTESTANTS = DEFAULT_CONTESTANTS = (OURS, "torch-eager", *ANALOG_PEERS)
TURN_S = 0.3
PEER_SHAPES = ("tiny", "small")
CORE_SHAPES = (*PEER_SHAPES, "odd-narrow")


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--hardware",
        nargs="*",
        type=hardware_argument,
        default=EACH_KIND,
        metavar="NAME",
        help="presets or files to time against the digital step (default: one of each kind); none skips that",
    )


def run(contestants: Sequence[str], turn_s: float, options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Returns the report and every measurement."""
    rules = Rules(options.program.resolve(), options.rounds, turn_s)

    def races(names: Sequence[str], usual_shapes: Sequence[str]) -> list[Race]:
        shapes = options.shapes or [NAMED_SHAPES[name] for name in usual_shapes]
        cases = [Case(shape, "fp32", options.threads, not options.stock_malloc) for shape in shapes]
        return [run_race(names, case, rules) for case in cases]

    peers = [name for name in contestants if name != OURS]
    cores = [on_hardware(hardware) for hardware in dict.fromkeys(options.hardware)]
    has_rival = any(name in ANALOG_PEERS for name in peers)
    peer_races = races([OURS, on_hardware(FORWARD_CHIP), *peers], PEER_SHAPES) if has_rival else []
    core_races = races([OURS, *cores], CORE_SHAPES) if cores else []
    measurements = {"peers": list(map(asdict, peer_races)), "cores": list(map(asdict, core_races))}
    return markdown(peer_races, core_races), measurements
