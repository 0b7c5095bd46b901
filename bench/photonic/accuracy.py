"""Trains the `tiny` model on variants of the hardware, and compares each loss with the digital one.

Runs stay in the output folder, so a sweep resumes, and its tables show every variant that has been run.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.markdown import Column, table
from bench.photonic.variants import DIGITAL, GROUPS
from bench.process import ROOT, ContestantError

VARIANTS = {"digital": DIGITAL} | {name: each for group in GROUPS.values() for name, each in group.items()}
# A run that ends this far above its best validation loss has fallen apart, though its numbers stayed finite.
RELAPSE = 1.05


@dataclass(frozen=True)
class Outcome:
    validations: list[tuple[int, float]]  # Steps and losses.
    diverged_at: int | None = None

    def loss(self) -> float | None:
        return self.validations[-1][1] if self.diverged_at is None else None

    def divergence(self) -> str:
        step, best = min(self.validations, key=lambda pair: pair[1], default=(0, 0))
        peak = f"best {best:.3f} at step {step}"
        if self.diverged_at is not None:
            return f"not finite at step {self.diverged_at}" + (f"; {peak}" if self.validations else "")
        return f"rose again; {peak}" if self.validations[-1][1] > RELAPSE * best else "none"


@dataclass(frozen=True)
class Sweep:
    program: Path
    out: Path
    recipe: Sequence[str]  # The flags that all runs share.
    threads: int

    def outcome(self, name: str) -> Outcome | None:
        record = self._folder(name) / "outcome.json"
        return Outcome(**json.loads(record.read_text())) if record.exists() else None

    def train(self, name: str) -> str | None:
        """Returns what went wrong, if anything other than divergence did."""
        if self.outcome(name):
            return None
        folder = self._folder(name)
        print(f"{name}: training in {folder}", file=sys.stderr)
        command = [str(self.program), "train", *self.recipe, *VARIANTS[name].flags()]
        command += ["--out", str(folder / "run"), "--threads", str(self.threads), "--keep", "1", "--json"]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "log.txt").write_text(done.stderr)
        diverged = re.search(r"diverged at step (\d+)", done.stderr)
        if not diverged and (done.returncode != 0 or not json.loads(done.stdout)["finished"]):
            last_line = done.stderr.strip().rpartition("\n")[2]
            return f"{name} stopped with status {done.returncode}: {last_line}"
        lines = map(json.loads, (folder / "run/metrics.jsonl").read_text().splitlines())
        validations = [(line["step"], line["val_loss"]) for line in lines if "val_loss" in line]
        outcome = Outcome(validations, int(diverged[1]) if diverged else None)
        (folder / "outcome.json").write_text(json.dumps(asdict(outcome)) + "\n")
        print(f"{name}: loss {outcome.loss()}, divergence: {outcome.divergence()}", file=sys.stderr)
        return None

    def _folder(self, name: str) -> Path:
        """Other flags give another folder, so a variant that has been edited is run again."""
        flags = " ".join([*self.recipe, *VARIANTS[name].flags()])
        return self.out / f"{name}-{hashlib.sha256(flags.encode()).hexdigest()[:8]}"


def markdown(outcomes: Mapping[str, Outcome]) -> str:
    digital = outcomes["digital"].loss() if "digital" in outcomes else None

    def loss_cell(name: str) -> str:
        loss = outcomes[name].loss()
        return "" if loss is None else f"{loss:.3f}"

    def ratio_cell(name: str) -> str:
        loss = outcomes[name].loss()
        return "" if loss is None or digital is None else f"{loss / digital:.3f}"

    figures: list[Column[str]] = [
        ("Validation loss", loss_cell),
        ("Ratio to digital", ratio_cell),
        ("Divergence", lambda name: outcomes[name].divergence()),
    ]
    return "\n\n".join(
        table(
            title.capitalize(), [n for n in ("digital", *group) if n in outcomes], [("Variant", str)], figures
        )
        for title, group in GROUPS.items()
        if outcomes.keys() & group.keys()
    )


def parse_options(arguments: Sequence[str], cores: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench accuracy",
        description=__doc__,
        epilog="example: make bench ARGS='accuracy --data shakespeare.txt --variants bits rns'",
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--variants",
        nargs="*",
        choices=[*GROUPS, *VARIANTS],
        default=list(GROUPS),
        metavar="NAME",
        help="; ".join(f"{title} ({', '.join(group)})" for title, group in GROUPS.items())
        + "; the default is all, and digital is always run",
    )
    parser.add_argument("--steps", type=int, default=2000, help="default: 2000")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--jobs", type=int, default=cores, help="runs at once (default: one for each core)")
    parser.add_argument("--threads", type=int, default=1, help="of each run (default: 1)")
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench/accuracy", metavar="DIR")
    parser.add_argument("--program", type=Path, default=ROOT / "build/vitrail")
    options = parser.parse_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    for path in (options.data, options.program):
        if not path.exists():
            parser.error(f"{path} does not exist")
    return options


def main(arguments: Sequence[str], cores: int) -> None:
    options = parse_options(arguments, cores)
    recipe = ["--data", str(options.data.resolve()), "--model", "tiny"]
    recipe += ["--steps", str(options.steps), "--seed", str(options.seed)]
    sweep = Sweep(options.program.resolve(), options.out.resolve(), recipe, options.threads)
    names = ["digital", *(name for chosen in options.variants for name in GROUPS.get(chosen, [chosen]))]
    pool = ThreadPoolExecutor(options.jobs)
    try:
        failures = [failure for failure in pool.map(sweep.train, dict.fromkeys(names)) if failure]
    finally:
        pool.shutdown(cancel_futures=True)
    outcomes = {name: outcome for name in VARIANTS if (outcome := sweep.outcome(name))}
    print(f"## Accuracy after {options.steps:,} steps, seed {options.seed}\n\n{markdown(outcomes)}")
    if failures:
        raise ContestantError("\n".join(failures))
