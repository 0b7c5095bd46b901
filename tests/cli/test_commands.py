import re

import pytest
from vitrail_cli import refusal, report, train, vitrail


def test_version():
    assert re.fullmatch(r"vitrail \d+\.\d+\.\d+\n", vitrail("--version").stdout)


@pytest.mark.parametrize("name", ["train", "generate", "eval", "explain"])
def test_help_has_an_example(name):
    assert name in vitrail("--help").stdout
    assert f"Example:\n  vitrail {name} " in vitrail(name, "--help").stdout


def sample(model, *flags):
    return report("generate", model, "--prompt", "the été", "--tokens", 60, *flags)


def test_generate_streams_the_text_that_it_reports(trained):
    result = sample(trained)
    assert len(result["token_ids"]) == 60
    assert result["text"] == "the été" + result["completion"]
    assert result["tokens_per_s"] > 0
    streamed = vitrail("generate", trained / "model", "--prompt", "the été", "--tokens", 60)
    assert streamed.stdout == result["text"] + "\n"


def test_the_seed_decides_the_sample_unless_it_is_greedy(trained):
    assert sample(trained, "--seed", 1)["token_ids"] == sample(trained, "--seed", 1)["token_ids"]
    assert sample(trained, "--seed", 1)["token_ids"] != sample(trained, "--seed", 2)["token_ids"]
    greedy = sample(trained, "--temperature", 0, "--seed", 1)["token_ids"]
    assert sample(trained, "--top-p", 0, "--seed", 2)["token_ids"] == greedy


def test_noise_from_a_larger_vocabulary_is_still_bytes_and_valid_text(corpus, tmp_path):
    train(corpus, tmp_path, "--vocab", 1000, "--steps", 1)
    result = sample(tmp_path, "--tokens", 1000)
    assert 200 < max(result["token_ids"]) < 256
    assert result["completion"] == bytes(result["token_ids"]).decode(errors="replace")


def test_a_smaller_vocabulary_refuses_other_bytes(corpus, tmp_path):
    (tmp_path / "ascii").write_text("plain text " * 9)
    train(tmp_path / "ascii", tmp_path / "run", "--vocab", 128, "--steps", 1)
    assert "the byte 195" in refusal("generate", tmp_path / "run", "--prompt", "é")
    assert "the byte 229" in refusal("eval", tmp_path / "run", "--data", corpus)


def test_eval_can_read_a_part(corpus, trained):
    line = vitrail("eval", trained, "--data", corpus, "--eval-batches", 3).stdout
    assert re.fullmatch(r"loss 0\.\d+  perplexity \d\.\d+  tokens 384\n", line)


def test_explain_counts_a_presets_parameters():
    result = report("explain", "tiny", "--layers", 1)
    assert result["parameters"] == (256 + 64 + 2) * 128 + 12 * 128**2 + 13 * 128
    assert result["memory_bytes"] > 12 * result["parameters"]
    assert "1 layers, width 128, 4 heads, context 64, vocabulary 256" in result["text"]


@pytest.mark.parametrize("flag", ["--no-tiling", "--no-fusion", "--no-schedule", "--measure"])
def test_each_switch_changes_the_explanation(flag):
    def plan(*flags):
        return vitrail("explain", "--layers", 1, "--threads", 2, *flags).stdout.splitlines()[2:]

    assert plan(flag) != plan()
