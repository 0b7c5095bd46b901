"""Runs the `vitrail` program on a model small enough to train in a blink."""

import json
import os
import random
import subprocess

STEPS = 300
CONTEXT = 16
SMALL_RUN = f"--layers 2 --width 32 --heads 2 --context {CONTEXT} --batch 8 --steps {STEPS} --lr 1e-2".split()


def write_corpus(path):
    words = ["light", "passes", "through", "the", "coloured", "glass", "été", "光", "tile\n"]
    path.write_text(" ".join(random.Random(0).choices(words, k=2000)), encoding="utf-8")
    return path


def command(*arguments):
    return [os.environ["VITRAIL_PROGRAM"], *map(str, arguments)]


def vitrail(*arguments, status=0, **options):
    result = subprocess.run(
        command(*arguments), capture_output=True, encoding="utf-8", timeout=120, **options
    )
    assert result.returncode == status, result.stderr
    return result


def report(*arguments):
    return json.loads(vitrail(*arguments, "--json").stdout)


def refusal(*arguments):
    """The one line with which the program turns bad input down."""
    result = vitrail(*arguments, status=2)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def train_arguments(corpus, out, *flags):
    """Of a flag given twice the last counts, so `flags` override the small run's."""
    return ["train", "--data", corpus, "--out", out, *SMALL_RUN, "--checkpoint-every", 100, *flags]


def train(corpus, out, *flags, **options):
    return vitrail(*train_arguments(corpus, out, *flags), **options)


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def outcome(run):
    """Everything about a run that does not depend on the clock."""
    lines = [{key: line[key] for key in line.keys() - {"step_ms", "tokens_per_s"}} for line in metrics(run)]
    return lines, (run / "model/model.safetensors").read_bytes()


def checkpoint_steps(run):
    return sorted(int(path.name.removeprefix("step-")) for path in (run / "checkpoints").iterdir())


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
