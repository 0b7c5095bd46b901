import contextlib
import json
import math
import os
import pty
import re
import subprocess
import termios
import tomllib

import pytest
from vitrail_cli import (
    CONTEXT,
    STEPS,
    checkpoint_steps,
    command,
    metrics,
    outcome,
    report,
    train,
    train_arguments,
    vitrail,
)


def losses(run):
    return [line["loss"] for line in metrics(run)]


def test_metrics_have_a_line_for_each_step(trained):
    lines = metrics(trained)
    assert [line["step"] for line in lines] == list(range(1, STEPS + 1))
    assert [line["step"] for line in lines if "val_loss" in line] == [250, STEPS]
    assert lines[0].keys() == {"step", "loss", "lr", "grad_norm", "step_ms", "tokens_per_s"}
    assert lines[29]["lr"] == 1e-2
    assert lines[-1]["lr"] == pytest.approx(1e-3)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_model_learns(corpus, tmp_path, precision):
    result = report(*train_arguments(corpus, tmp_path, "--precision", precision))
    lines = metrics(tmp_path)
    assert lines[0]["loss"] == pytest.approx(math.log(256), abs=0.1)
    assert result["val_loss"] == lines[-1]["val_loss"] < 0.7
    assert (result["finished"], result["step"], result["resumed_from"]) == (True, STEPS, 0)


def test_the_config_repeats_the_run_from_anywhere(trained, tmp_path):
    config = tomllib.loads((trained / "config.toml").read_text())
    assert (config["vocab"], config["micro_batch"], config["warmup"]) == (256, 8, 30)
    vitrail("train", "--config", trained / "config.toml", "--out", "again", cwd=tmp_path)
    assert outcome(tmp_path / "again") == outcome(trained)


@pytest.mark.parametrize(
    "flag", [("--seed", 1), ("--weight-decay", 0), ("--clip", 0), ("--beta1", 0.8), ("--beta2", 0.9)]
)
def test_recipe_flags_take_effect(corpus, trained, tmp_path, flag):
    train(corpus, tmp_path, *flag)
    assert losses(tmp_path) != losses(trained)


@pytest.mark.parametrize("flag", [("--micro-batch", 2), ("--threads", 1)])
def test_layout_changes_only_the_rounding(corpus, tmp_path, flag):
    train(corpus, tmp_path / "plain", "--steps", 5)
    train(corpus, tmp_path / "changed", "--steps", 5, *flag)
    for plain, changed in zip(outcome(tmp_path / "plain")[0], outcome(tmp_path / "changed")[0], strict=True):
        assert changed == pytest.approx(plain, rel=1e-4)


def test_validation_data_is_never_trained_on(corpus, trained, tmp_path):
    text = corpus.read_bytes()
    boundary = len(text) * 9 // 10
    (tmp_path / "data").write_bytes(text[:boundary].ljust(len(text), b"?"))
    train(tmp_path / "data", tmp_path / "run")
    assert losses(tmp_path / "run") == losses(trained)
    assert metrics(tmp_path / "run")[-1]["val_loss"] > 3


def test_a_folder_of_pieces_is_the_same_data_even_with_runs_inside(corpus, trained, tmp_path):
    text = corpus.read_bytes()
    (tmp_path / "1.txt").write_bytes(text[:1001])
    (tmp_path / "2.txt").write_bytes(text[1001:])
    for name in ("first", "second", "first"):
        train(tmp_path, tmp_path / name)
        assert outcome(tmp_path / name) == outcome(trained)


def test_the_shortest_data_that_is_accepted_trains(tmp_path):
    (tmp_path / "data").write_bytes(b"x" * math.ceil((CONTEXT + 1) / 0.9))
    assert report(*train_arguments(tmp_path / "data", tmp_path / "run", "--steps", 3))["finished"]


def test_keep_prunes_the_oldest(corpus, tmp_path):
    train(corpus, tmp_path, "--steps", 11, "--checkpoint-every", 2, "--keep", 3)
    assert checkpoint_steps(tmp_path) == [8, 10, 11]


def test_a_trained_model_is_a_starting_point(corpus, trained, tmp_path):
    vitrail("train", "--data", corpus, "--out", tmp_path, "--model", trained, "--batch", 8, "--steps", 2)
    assert losses(tmp_path)[0] < 1


def test_a_log_gets_a_few_plain_lines_and_quiet_gets_none(corpus, tmp_path):
    result = train(corpus, tmp_path / "logged")
    assert result.stdout == ""
    assert "\x1b" not in result.stderr
    assert len(result.stderr.splitlines()) < STEPS / 10
    assert re.search(r"300/300  loss \S+  \S+ tokens/s  \d+% of peak  0s left  val_loss", result.stderr)
    assert train(corpus, tmp_path / "quiet", "--quiet").stderr == ""


@pytest.mark.parametrize("columns", [40, 100])
def test_a_terminal_gets_a_bar_that_fits(corpus, tmp_path, columns):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    arguments = command(*train_arguments(corpus, tmp_path, "--json"))
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # How a terminal reports its end.
            while chunk := os.read(ours, 4096):
                screen += chunk
        os.close(ours)
        assert json.load(process.stdout)["finished"]
    bars = [piece for piece in screen.decode().split("\r\x1b[K") if piece and "\n" not in piece]
    assert max(map(len, bars)) < columns
    assert bars[-1].startswith("[=====" if columns == 100 else "300/300  loss")
