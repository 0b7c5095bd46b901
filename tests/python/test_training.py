import errno
import json
import os
import resource
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

import vitrail
from vitrail.training import EvaluateResult, GenerateResult, TrainResult

SMALL_RUN = {"layers": 2, "width": 32, "heads": 2, "context": 16, "batch": 8}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "squares.txt"
    path.write_text(" ".join(str(number**2) for number in range(2000)))
    return path


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    return vitrail.train(corpus, tmp_path_factory.mktemp("run"), steps=20, **SMALL_RUN)


def command_report(*arguments):
    command = [os.environ["VITRAIL_PROGRAM"], *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_train_gives_the_commands_result(corpus, trained, tmp_path):
    flags = [f"--{name}={value}" for name, value in SMALL_RUN.items()]
    expected = command_report("train", "--data", corpus, "--out", tmp_path, "--steps", 20, *flags)
    assert trained.keys() == TrainResult.__required_keys__
    assert (trained["loss"], trained["val_loss"]) == (expected["loss"], expected["val_loss"])


def test_generate_gives_the_commands_result(trained):
    result = vitrail.generate(trained["model"], "1 é", tokens=30, top_p=0.9)
    expected = command_report("generate", trained["model"], "--prompt", "1 é", "--tokens", 30, "--top-p", 0.9)
    assert result.keys() == GenerateResult.__annotations__.keys()
    assert (result["text"], result["token_ids"]) == (expected["text"], expected["token_ids"])


def test_evaluate_gives_the_commands_result(corpus, trained):
    result = vitrail.evaluate(trained["model"], [corpus, str(corpus)])
    assert result.keys() == EvaluateResult.__required_keys__
    assert result == command_report("eval", trained["model"], "--data", corpus, corpus)


def test_keywords_override_a_config_and_may_be_numpy_or_none(corpus, tmp_path, capfd):
    config = tmp_path / "settings.toml"
    config.write_text(f"data = '{corpus}'\nsteps = 9\nlayers = 2")
    settings = {**SMALL_RUN, "layers": None, "steps": np.int64(2), "lr": np.float32(0.5), "warmup": 2}
    assert vitrail.train(out=tmp_path / "run", config=config, quiet=True, **settings)["step"] == 2
    assert {"layers = 2", "lr = 0.5"} <= set((tmp_path / "run/config.toml").read_text().splitlines())
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"stepz": 3}, vitrail.UserError, "did you mean 'steps'"),
        ({"heads": 5}, vitrail.UserError, "does not divide"),
        ({"steps": True}, vitrail.UserError, "steps must be a whole number"),
        ({"steps": 10**30}, vitrail.UserError, "steps must be a whole number from"),
        ({"steps": [1]}, TypeError, "steps must be"),
        ({"lr": 1e30, "warmup": 0}, vitrail.DivergenceError, "diverged"),
    ],
)
def test_each_kind_of_error_has_its_class(corpus, tmp_path, settings, error, words):
    with pytest.raises(error, match=words):
        vitrail.train(corpus, tmp_path, **{**SMALL_RUN, **settings})


def test_a_failed_save_is_an_os_error_and_frees_the_directory(corpus, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"weights\.safetensors") as raised:
            vitrail.train(corpus, tmp_path, steps=2, **SMALL_RUN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG
    assert vitrail.train(corpus, tmp_path, steps=2, **SMALL_RUN)["finished"]


def test_ctrl_c_saves_and_raises(corpus, tmp_path):
    metrics = tmp_path / "metrics.jsonl"

    def interrupt():  # It can run only if training has released the GIL.
        while not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            vitrail.train(corpus, tmp_path, steps=10**6, checkpoint_every=0, **SMALL_RUN)
    finally:
        signal.signal(signal.SIGINT, inherited)
    last_step = len(metrics.read_text().splitlines())
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == [f"step-{last_step:08}"]
    assert len(vitrail.generate(tmp_path, "1", tokens=3)["token_ids"]) == 3
