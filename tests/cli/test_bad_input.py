import shutil

import pytest
from vitrail_cli import refusal, snapshot, train, train_arguments


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--heads 3", "--heads 3 does not divide --width 32"),
        ("--micro-batch 3", "--micro-batch 3 does not divide --batch 8"),
        ("--vocab 128", "needs a vocabulary of 230 or more, not 128"),
        ("--context 100000", "too short"),
        ("--layers 1024 --width 65536", "needs at least"),
        ("--batch 1048576 --context 8192 --width 4096", "needs at least"),
        ("--layers 4611686018427387904", "--layers must be a whole number from 1 to 1024"),
        ("--steps -1", "--steps must be"),
        ("--lr nan", "--lr must be"),
        ("--precision fp8", "fp32 or bf16"),
        ("--device cuda", "--device must be cpu"),
        ("--model huge", "neither a preset (tiny, small, gpt2) nor a folder"),
        ("--config absent.toml", "cannot read absent.toml"),
        ("--out s3://bucket/run", "give a local directory"),
        ("--stepz 3", "--stepz"),
    ],
)
def test_bad_settings_create_nothing(corpus, tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    assert words in refusal(*train_arguments(corpus, "run", *flags.split()))
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("contents", "words"), [(None, "No such file"), (b"", "is empty"), (b"x" * 18, "needs 19 or more")]
)
def test_bad_data_creates_nothing(tmp_path, contents, words):
    if contents is not None:
        (tmp_path / "data").write_bytes(contents)
    assert words in refusal(*train_arguments(tmp_path / "data", tmp_path / "run"))
    assert not (tmp_path / "run").exists()


def test_what_is_required_is_named(corpus, trained, tmp_path):
    assert "a command is required" in refusal()
    assert "--data is required" in refusal("train", "--out", tmp_path)
    assert "--out is required" in refusal("train", "--data", corpus)
    assert "a model is required" in refusal("generate", "--prompt", "x")
    assert "--prompt is required" in refusal("generate", trained)
    assert "--data is required" in refusal("eval", trained)


def test_a_different_run_is_left_as_it_was(corpus, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    (tmp_path / "other").write_bytes(corpus.read_bytes().replace(b"glass", b"class", 1))
    before = snapshot(run)
    assert "a different run: it has lr = 0.01, not 0.02" in refusal(
        *train_arguments(corpus, run, "--lr", 0.02)
    )
    assert "other data" in refusal(*train_arguments(tmp_path / "other", run))
    assert "other weights" in refusal(*train_arguments(corpus, run, "--model", run))
    assert snapshot(run) == before


@pytest.mark.parametrize("name", ["config.toml", "metrics.jsonl", "model", "checkpoints", "run.json"])
def test_a_users_file_with_one_of_a_runs_names_is_safe(corpus, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in refusal(*train_arguments(corpus, tmp_path))
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_a_users_other_files_may_stay_beside_a_run(corpus, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    train(corpus, tmp_path, "--steps", 1)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_out_must_be_a_possible_directory(corpus):
    assert "is not a directory" in refusal(*train_arguments(corpus, corpus))
    assert "cannot create" in refusal(*train_arguments(corpus, corpus / "run"))
    assert "cannot be both" in refusal(*train_arguments(corpus.parent, corpus.parent))


def test_shape_flags_must_agree_with_a_model_folder(corpus, trained, tmp_path):
    line = refusal(*train_arguments(corpus, tmp_path, "--model", trained, "--width", 64))
    assert "--width is 64, but the model" in line


def test_a_broken_model_is_named(trained, tmp_path):
    assert "there is no folder" in refusal("generate", tmp_path / "absent", "--prompt", "x")
    assert "config.json" in refusal("generate", tmp_path, "--prompt", "x")
    weights = shutil.copytree(trained / "model", tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "model.safetensors is truncated" in refusal("generate", weights.parent, "--prompt", "x")


def test_explain_refuses_an_absurd_step():
    assert "operations" in refusal("explain", "--batch", 2**20, "--context", 2**20, "--width", 2**16)
