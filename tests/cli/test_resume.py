import contextlib
import json
import math
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from vitrail_cli import (
    STEPS,
    checkpoint_steps,
    command,
    metrics,
    outcome,
    refusal,
    report,
    snapshot,
    train,
    train_arguments,
)

# A line for each step, so that a full pipe holds the run back and no test races against it.
TALKATIVE = ("--eval-every", 1, "--eval-batches", 1)


@contextlib.contextmanager
def running(corpus, out, *flags, past_step):
    """A run that has passed the step, and cannot get 80 further until its log is read."""
    arguments = command(*train_arguments(corpus, out, *TALKATIVE, *flags))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0, "pipesize": 4096}
    with subprocess.Popen(arguments, **pipes) as process:
        try:
            assert any(f" {past_step}/{STEPS} ".encode() in line for line in process.stderr)
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def unbroken(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    train(corpus, out, *TALKATIVE)
    return outcome(out)


@pytest.fixture
def finished(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_the_same_command_resumes(corpus, unbroken, tmp_path, number):
    with running(corpus, tmp_path, "--json", past_step=110) as process:
        process.send_signal(number)
        process.send_signal(number)
        output, log = process.communicate()
    stopped = json.loads(output)
    assert (process.returncode, stopped["finished"]) == (1, False)
    assert b"the same command resumes" in log
    assert checkpoint_steps(tmp_path) == [100, stopped["step"]]
    assert metrics(tmp_path)[-1]["step"] == stopped["step"]

    assert report(*train_arguments(corpus, tmp_path, *TALKATIVE))["resumed_from"] == stopped["step"]
    assert outcome(tmp_path) == unbroken


def test_a_signal_cuts_a_long_start_short(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(2**40)  # With a small vocabulary, all of it would be checked.
    arguments = command(*train_arguments(tmp_path / "sparse", tmp_path / "run", "--vocab", 2))
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as process:
        try:
            while process.poll() is None and len(list(Path(f"/proc/{process.pid}/task").iterdir())) < 2:
                time.sleep(0.01)  # Until the thread that watches for signals is there.
            process.terminate()
            assert process.communicate(timeout=60)[1] == b"stopped before the first step\n"
        finally:
            process.kill()
    assert process.returncode == 1
    assert not (tmp_path / "run").exists()


def test_bf16_with_accumulation_resumes_bit_for_bit(corpus, tmp_path):
    flags = ("--precision", "bf16", "--micro-batch", 4)
    train(corpus, tmp_path, *flags)
    whole = outcome(tmp_path)
    shutil.rmtree(tmp_path / "checkpoints/step-00000300")
    assert report(*train_arguments(corpus, tmp_path, *flags))["resumed_from"] == 200
    assert outcome(tmp_path) == whole


def test_a_signal_saves_when_the_logs_reader_died_of_it_too(corpus, tmp_path):
    with running(corpus, tmp_path, past_step=10) as process:
        process.send_signal(signal.SIGINT)
        process.stderr.close()
        assert process.wait() == 1
    assert checkpoint_steps(tmp_path) == [metrics(tmp_path)[-1]["step"]]


def test_kills_and_torn_lines_leave_no_trace(corpus, unbroken, tmp_path):
    # Step 100's line comes just before its save, so that kill lands in or near the save.
    for step in (5, 100, 215):
        with running(corpus, tmp_path, past_step=step) as process:
            process.kill()
        with (tmp_path / "metrics.jsonl").open("a") as file:
            file.write('{"step": 12')
    train(corpus, tmp_path, *TALKATIVE)
    assert outcome(tmp_path) == unbroken
    assert checkpoint_steps(tmp_path) == [100, 200, 300]
    assert not list(tmp_path.rglob("*.partial"))


def test_a_directory_in_use_is_refused_and_its_run_unharmed(corpus, unbroken, tmp_path):
    with running(corpus, tmp_path, past_step=110) as process:
        assert "in use" in refusal(*train_arguments(corpus, tmp_path))
        assert len(report("generate", tmp_path, "--prompt", "x", "--tokens", 3)["token_ids"]) == 3
        process.communicate()
    assert outcome(tmp_path) == unbroken


def test_a_finished_run_takes_no_step_and_restores_its_model(corpus, trained, finished):
    shutil.rmtree(finished / "model")
    result = report(*train_arguments(corpus, finished))
    assert (result["finished"], result["resumed_from"], result["tokens_per_s"]) == (True, STEPS, None)
    assert metrics(finished) == metrics(trained)
    assert outcome(finished) == outcome(trained)


def damage(run, step):
    path = run / f"checkpoints/step-{step:08}/second_moments.safetensors"
    contents = bytearray(path.read_bytes())
    contents[-100] ^= 1
    path.write_bytes(contents)


def test_a_damaged_checkpoint_falls_back_and_says_so(corpus, trained, finished):
    damage(finished, 300)
    (warning,) = train(corpus, finished, "--quiet").stderr.splitlines()
    assert "step-00000300 is damaged" in warning
    assert "falling back to step 200" in warning
    assert outcome(finished) == outcome(trained)
    assert train(corpus, finished, "--quiet").stderr == ""


def test_with_no_good_checkpoint_the_model_is_not_overwritten(corpus, trained, finished):
    for step in checkpoint_steps(finished):
        damage(finished, step)
    before = snapshot(finished)
    assert "no checkpoint to resume from" in refusal(*train_arguments(corpus, finished))
    assert snapshot(finished) == before
    shutil.rmtree(finished / "model")
    assert "starting again" in train(corpus, finished).stderr
    assert outcome(finished) == outcome(trained)


def test_a_new_layout_resumes_with_a_warning(corpus, finished):
    shutil.rmtree(finished / "checkpoints/step-00000300")
    log = train(corpus, finished, "--micro-batch", 2, "--keep", 1).stderr
    assert "only to rounding" in log
    assert "resuming from step 200" in log
    assert checkpoint_steps(finished) == [300]


@pytest.mark.parametrize("name", ["run.json", "checkpoints/step-00000300/manifest.json"])
def test_a_later_releases_run_is_refused(corpus, finished, name):
    path = finished / name
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 3}))
    before = snapshot(finished)
    assert "upgrade Vitrail" in refusal(*train_arguments(corpus, finished))
    assert snapshot(finished) == before


def test_a_failed_save_is_an_error_and_keeps_the_earlier_ones(corpus, trained, finished):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    shutil.rmtree(finished / "checkpoints/step-00000300")
    log = train(corpus, finished, "--keep", 1, status=1, preexec_fn=limit_file_size).stderr
    assert "error: cannot write" in log
    assert "step-00000300/weights.safetensors: File too large" in log
    assert report(*train_arguments(corpus, finished))["resumed_from"] == 200
    assert outcome(finished) == outcome(trained)


def test_divergence_stops_the_run_and_keeps_a_finite_checkpoint(corpus, tmp_path):
    # Decay at this rate multiplies the matrices by about -100 at each step.
    log = train(corpus, tmp_path, "--lr", 1000, "--warmup", 0, "--checkpoint-every", 1, status=1).stderr
    newest = tmp_path / f"checkpoints/step-{checkpoint_steps(tmp_path)[-1]:08}"
    assert "training diverged" in log
    assert f"the last good checkpoint is {newest}" in log
    for path in [*newest.glob("*.safetensors"), tmp_path / "model/model.safetensors"]:
        assert all(math.isfinite(abs(tensor).max()) for tensor in load_file(path).values())
    assert all(math.isfinite(line["loss"]) for line in metrics(tmp_path))


def test_weights_that_overflow_under_a_finite_loss_are_not_saved(corpus, tmp_path):
    log = train(corpus, tmp_path, "--lr", 1e300, "--checkpoint-every", 1, status=1).stderr
    assert "diverged at step 1: a weight" in log
    assert not (tmp_path / "checkpoints").exists()
    assert not (tmp_path / "model").exists()
