import json
import shutil
import tomllib

import numpy as np
import onnx
import pytest
from ideal_core import assert_same_but_for_ties, on_core, write_core
from vitrail_cli import metrics, outcome, refusal, report, snapshot, train, train_arguments, vitrail

import vitrail as package

SHORT = ["--layers", 1, "--steps", 30, "--micro-batch", 4, "--checkpoint-every", 10, "--eval-every", 10]
NOISY = ["--set", "noise.readout_lsb=0.5", "--set", "recipe.gain_control=true"]
LAYERS = ["h.0.attn.c_attn", "h.0.attn", "h.0.attn.c_proj", "h.0.mlp.c_fc", "h.0.mlp.c_proj", "head"]


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return write_core(tmp_path_factory.mktemp("hardware"))


@pytest.fixture(scope="module")
def flags(core):
    return [*SHORT, "--hardware", core, *NOISY]


@pytest.fixture(scope="module")
def unbroken(corpus, flags, tmp_path_factory):
    """A finished run, which no test changes, and its log."""
    out = tmp_path_factory.mktemp("analog") / "run"
    return out, train(corpus, out, *flags).stderr


@pytest.fixture
def stopped(unbroken, tmp_path):
    """As if it had been killed just before its second checkpoint."""
    out = shutil.copytree(unbroken[0], tmp_path / "run")
    for step in (20, 30):
        shutil.rmtree(out / f"checkpoints/step-{step:08}")
    return out


def health(run):
    return [json.loads(line) for line in (run / "health.jsonl").read_text().splitlines()]


def test_a_run_learns_and_reports_each_product(unbroken, core):
    run, log = unbroken
    assert metrics(run)[-1]["val_loss"] < 0.6 * metrics(run)[0]["loss"]
    assert [(line["step"], line["format_version"]) for line in health(run)] == [
        (step, 1) for step in (1, 10, 20, 30)
    ]
    first, last = (health(run)[at]["products"] for at in (0, -1))
    assert {each["layer"] for each in last} == set(LAYERS)
    assert {"forward", "input gradient", "weight gradient", "scores", "values"} < {p["kind"] for p in last}
    assert all(0 < each["snr_db"] < 40 and 0 <= each["clipping_rate"] < 0.1 for each in last)
    assert {each["gain"] for each in first} == {2}
    assert len({each["gain"] for each in last}) > 10

    assert f"hardware: {core}, simulated" in log
    assert log.count("worst on the hardware") == 4
    assert [line.split()[0] for line in log.partition("noisiest product\n")[2].splitlines()[:6]] == LAYERS


def test_a_resumed_run_repeats_an_unbroken_one(corpus, flags, unbroken, stopped):
    assert "resuming from step 10" in train(corpus, stopped, *flags).stderr
    assert outcome(stopped) == outcome(unbroken[0])
    assert health(stopped) == health(unbroken[0])


def test_validation_and_reports_leave_the_training_alone(corpus, flags, unbroken, tmp_path):
    train(corpus, tmp_path, *flags, "--eval-every", 0)
    assert outcome(tmp_path)[1] == outcome(unbroken[0])[1]


def test_other_hardware_is_another_run(corpus, core, flags, stopped, trained, tmp_path):
    edited = tmp_path / "edited.toml"
    edited.write_text(core.read_text().replace("adc_bits = 7", "adc_bits = 9"))
    before = snapshot(stopped)
    for change, cause in [
        (["--set", "core.gain=3"], "core.gain = 2, not 3"),
        (["--set", "recipe.reads=2"], "recipe.reads = 1, not 2"),
        (["--hardware", edited], "core.adc_bits = 7, not 9"),
    ]:
        assert cause in refusal(*train_arguments(corpus, stopped, *flags, *change))
    assert "needs its --hardware" in refusal(*train_arguments(corpus, stopped, *SHORT))
    assert "it is digital" in refusal(*train_arguments(corpus, trained, "--hardware", core))
    assert snapshot(stopped) == before


def test_the_config_resumes_a_run_whose_hardware_file_is_gone(corpus, flags, unbroken, stopped, tmp_path):
    moved = write_core(tmp_path)
    train(corpus, stopped, *flags, "--hardware", moved.name, cwd=tmp_path)
    config = tomllib.loads((stopped / "config.toml").read_text())
    assert (config["hardware"], config["set"]) == (str(moved), NOISY[1::2])
    moved.unlink()
    shutil.rmtree(stopped / "checkpoints/step-00000030")
    vitrail("train", "--config", stopped / "config.toml")
    assert outcome(stopped) == outcome(unbroken[0])


def test_a_digital_run_keeps_the_first_formats(trained):
    for name in ("run.json", "checkpoints/step-00000300/manifest.json"):
        stored = json.loads((trained / name).read_text())
        assert stored["format_version"] == 1
        assert not {"hardware", "gains"} & {*stored, *stored.get("settings", ())}
    assert not (trained / "health.jsonl").exists()


def test_divergence_names_the_worst_products(corpus, flags, tmp_path):
    message = train(corpus, tmp_path, *flags, "--lr", 1e30, status=1).stderr.splitlines()[-1]
    worst = min(health(tmp_path)[-1]["products"], key=lambda each: each["snr_db"])
    assert f"the worst products at step 1 were {worst['layer']} {worst['kind']} (" in message


def test_eval_is_digital_unless_asked_and_starts_from_the_trained_gains(corpus, core, unbroken):
    run = unbroken[0]
    command = ["eval", run, "--data", corpus, "--eval-batches", 1, "--batch", 4]
    digital, analog = report(*command), report(*command, "--hardware", core, *NOISY)
    assert "health" not in digital
    assert 0 < abs(analog["loss"] / digital["loss"] - 1) < 0.05
    assert report(*command, "--hardware", core, *NOISY, "--seed", 1)["loss"] != analog["loss"]
    assert "noisiest product" in vitrail(*command, "--hardware", core, *NOISY).stdout

    overrides = {"noise.readout_lsb": 0.5, "recipe.gain_control": True}
    assert package.evaluate(run, corpus, eval_batches=1, batch=4, hardware=core, set=overrides) == analog

    untrained = shutil.copytree(run / "model", run.parent / "without_gains")
    (untrained / "hardware_gains.json").unlink()
    assert report("eval", untrained, *command[2:], "--hardware", core, *NOISY)["loss"] != analog["loss"]

    for change in ("core.gain=1", "core.block=8"):
        other = [*command[2:], "--hardware", core, *NOISY, "--set", change]
        assert report("eval", run, *other) == report("eval", untrained, *other)


def test_generation_follows_the_seeds_noise(core, unbroken):
    def text(*flags):
        return report("generate", unbroken[0], "--prompt", "light", "--temperature", 0, *flags)["text"]

    noisy = ["--hardware", core, "--set", "noise.readout_lsb=4"]
    assert text(*noisy, "--seed", 1) == text(*noisy, "--seed", 1) != text(*noisy, "--seed", 2)
    assert text("--hardware", "none", "--seed", 1) == text("--seed", 2)


def test_run_and_explain_take_hardware(core, tmp_path):
    x, w = np.random.default_rng(0).standard_normal((2, 40, 40), np.float32)
    text = '<ir_version: 10, opset_import: ["": 18]> g (float[40, 40] x) => (y) { y = MatMul(x, w) }'
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", x)
    vitrail("run", "m.onnx", "--input", "x.npy", "--out", ".", "--hardware", core, cwd=tmp_path)
    assert_same_but_for_ties(np.load(tmp_path / "y.npy"), on_core(x, w))
    measured = ["run", tmp_path / "m.onnx", "--input", tmp_path / "x.npy", "--out", tmp_path, "--health"]
    assert [product["layer"] for product in report(*measured, "--hardware", core)["health"]] == ["y"]
    assert "noisiest product" in vitrail(*measured, "--hardware", core).stdout
    assert "none is given" in refusal(*measured)
    explained = report(
        "explain", "--hardware", core, "--set", "core.gain=1", tmp_path / "m.onnx", "--measure"
    )
    assert "simulated" in explained["text"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (["--set", "core.gain=2"], "needs --hardware"),
        (["--hardware", ""], "must be a name or a path"),
        (["--hardware", "abacus"], "abacus"),
        (["--hardware", "photonic", "--set", "core.gian=2"], "did you mean"),
        (["--hardware", "photonic", "--set", "placement.layers=['h.7.*']"], ", ".join(LAYERS)),
        (["--hardware", "photonic", "--set", "placement.digital_layers=['tail']"], "'tail' matches no layer"),
    ],
)
def test_bad_hardware_is_refused_before_anything_is_written(corpus, tmp_path, change, cause):
    assert cause in refusal(*train_arguments(corpus, tmp_path / "run", *SHORT, *change))
    assert not (tmp_path / "run").exists()
