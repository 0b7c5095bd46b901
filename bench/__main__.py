"""Times Vitrail beside its peers: the training step, inference, and the step on a simulated photonic core."""

import argparse
import json
import os
import sys
from pathlib import Path

from bench.inference import command as inference
from bench.photonic import accuracy
from bench.photonic import command as photonic
from bench.process import ROOT, ContestantError
from bench.training import command as training

SUITES = {"training": training, "inference": inference, "photonic": photonic}


def one_cpu_for_each_core() -> list[int]:
    """Among the CPUs that this process may use."""
    by_core = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in os.sched_getaffinity(0)
    }
    return sorted(by_core.values())


def parse_options(cores: int) -> argparse.Namespace:
    everyone = list(dict.fromkeys(name for suite in SUITES.values() for name in suite.CONTESTANTS))
    precisions = ["fp32", "bf16"]
    turns = ", ".join(f"{suite.TURN_S} for {name}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="example: make bench ARGS='inference --models resnet50 --precisions fp32 --batches 1'. "
        "`accuracy --help` describes the sweep of validation losses on photonic cores.",
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, help="default: all")
    parser.add_argument("--precisions", nargs="+", choices=precisions, default=precisions)
    parser.add_argument(
        "--contestants", nargs="+", choices=everyone, metavar="NAME", help=", ".join(everyone)
    )
    parser.add_argument("--threads", type=int, default=cores, help="default: one for each physical core")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant (default: 5)")
    parser.add_argument("--turn", type=float, help=f"a turn's least length in seconds (default: {turns})")
    parser.add_argument("--stock-malloc", action="store_true", help="leave the peers' malloc as it comes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement to this file")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bench/vitrail_contestant")
    for name, suite in SUITES.items():
        suite.add_options(parser.add_argument_group(name))
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for name in options.contestants or ():
        if options.suite and name not in SUITES[options.suite].CONTESTANTS:
            parser.error(f"{name} is not a contestant in {options.suite}")
    return options


def main() -> None:
    cpus = one_cpu_for_each_core()
    if sys.argv[1:2] == ["accuracy"]:
        accuracy.main(sys.argv[2:], len(cpus))
        return
    options = parse_options(len(cpus))
    # JAX has no setting for its thread count, but follows the mask, which every contestant inherits.
    os.sched_setaffinity(0, cpus[: options.threads])
    measurements = {}
    for name in [options.suite] if options.suite else SUITES:
        suite = SUITES[name]
        wanted = options.contestants or suite.DEFAULT_CONTESTANTS
        contestants = [contestant for contestant in suite.CONTESTANTS if contestant in wanted]
        if not contestants:
            continue
        turn_s = suite.TURN_S if options.turn is None else options.turn
        report, measurements[name] = suite.run(contestants, turn_s, options)
        print(f"## {name.capitalize()}\n\n{report}\n", flush=True)
        if options.json:
            options.json.write_text(json.dumps(measurements) + "\n")


if __name__ == "__main__":
    try:
        main()
    except ContestantError as error:
        sys.exit(f"error: {error}")
