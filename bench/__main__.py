"""Times Vitrail's training step beside PyTorch's and JAX's, and with each compiler pass switched off."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from bench.case import NAMED_SHAPES, Case, parse_shape
from bench.contestant import ABLATIONS, OURS, PEERS, ROOT, ContestantError
from bench.race import Rules, run_race
from bench.report import markdown


def one_cpu_for_each_core() -> list[int]:
    """Among the CPUs that this process may use."""
    by_core = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in os.sched_getaffinity(0)
    }
    return sorted(by_core.values())


def parse_options(cores: int) -> argparse.Namespace:
    everyone = [OURS, *PEERS, *ABLATIONS]
    precisions = ["fp32", "bf16"]
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="example: make bench ARGS='--shapes tiny 2,96,3,50,300,5 --contestants vitrail jax'",
    )
    shapes_help = f"{', '.join(NAMED_SHAPES)} (the default is all), or layers,width,heads,context,vocab,batch"
    parser.add_argument("--shapes", nargs="+", default=list(NAMED_SHAPES), metavar="SHAPE", help=shapes_help)
    parser.add_argument("--precisions", nargs="+", choices=precisions, default=precisions)
    parser.add_argument("--contestants", nargs="+", choices=everyone, default=everyone)
    parser.add_argument("--threads", type=int, default=cores, help="default: one for each physical core")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant (default: 5)")
    parser.add_argument("--turn", type=float, default=1, help="a turn's least length in seconds (default: 1)")
    parser.add_argument("--stock-malloc", action="store_true", help="leave the peers' malloc as it comes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement to this file")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bench/vitrail_contestant")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        options.shapes = [parse_shape(text) for text in options.shapes]
    except ValueError as error:
        parser.error(str(error))
    return options


def main() -> None:
    cpus = one_cpu_for_each_core()
    options = parse_options(len(cpus))
    # JAX has no setting for its thread count, but follows the mask, which every contestant inherits.
    os.sched_setaffinity(0, cpus[: options.threads])
    rules = Rules(options.program.resolve(), options.rounds, options.turn)
    cases = [
        Case(shape, precision, options.threads, tuned_malloc=not options.stock_malloc)
        for shape in options.shapes
        for precision in options.precisions
    ]

    # Two races for each case, because seven copies of a large model do not fit in memory together.
    rivals = [name for name in (OURS, *PEERS) if name in options.contestants]
    ablated = [name for name in ABLATIONS if name in options.contestants]
    races = [run_race(rivals, case, rules) for case in cases if rivals]
    ablations = [run_race([OURS, *ablated], case, rules) for case in cases if ablated]

    print(markdown(races, ablations))
    if options.json:
        measurements = {"races": list(map(asdict, races)), "ablations": list(map(asdict, ablations))}
        options.json.write_text(json.dumps(measurements) + "\n")


if __name__ == "__main__":
    try:
        main()
    except ContestantError as error:
        sys.exit(f"error: {error}")
