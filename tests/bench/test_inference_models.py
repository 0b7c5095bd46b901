import numpy as np
import pytest
import torch

from bench.inference import export
from bench.inference.models import MODELS, STANDARD, UNTUNED
from bench.inference.models.weights import PRODUCT_RMS


def encoder_multiply_adds(layers, width, tokens):
    return layers * tokens * width * (12 * width + 2 * tokens)


@pytest.mark.parametrize(
    ("name", "multiply_adds"),
    [
        ("bert-base", encoder_multiply_adds(12, 768, 128)),
        ("minilm", encoder_multiply_adds(6, 384, 32)),
        ("whisper-tiny", encoder_multiply_adds(4, 384, 1500) + 3 * 384 * (3000 * 80 + 1500 * 384)),
        ("nafnet", 4 * (256 * 256 * (6 * 32 * 32 + 9 * 64) + 32 * 32)),
        ("nerf", 262_144 * 64 * (6 * 64 + 4)),
    ],
)
def test_flops_are_twice_the_multiply_adds(name, multiply_adds):
    assert MODELS[name].flops() == 2 * multiply_adds


@pytest.mark.parametrize(
    ("name", "millions_of_weights", "billions_of_multiply_adds"),
    [
        ("resnet50", 25.6, 4.09),
        ("mobilenetv2", 3.5, 0.30),
        ("efficientnet-b0", 5.3, 0.39),
        ("convnext-tiny", 28.6, 4.46),
        ("googlenet", 6.6, 1.50),
        ("vit-small", 22.1, 4.60),
    ],
)
def test_a_classifier_has_its_published_size(name, millions_of_weights, billions_of_multiply_adds):
    with torch.device("meta"):
        weights = sum(parameter.numel() for parameter in MODELS[name].define().parameters())
    assert round(weights / 1e6, 1) == millions_of_weights
    assert round(MODELS[name].flops() / 2e9, 2) == billions_of_multiply_adds


def test_no_model_is_in_both_sets():
    assert not STANDARD.keys() & UNTUNED.keys()


def test_a_deep_model_is_the_same_each_time_and_keeps_its_scale():
    model = MODELS["mobilenetv2"]
    with torch.no_grad():
        first, second = (model.build()(model.example_input(1)) for _ in range(2))
    assert torch.equal(first, second)
    assert first.square().mean().sqrt() == pytest.approx(PRODUCT_RMS, rel=0.2)


def test_an_export_is_kept_until_its_recipe_changes(tmp_path, monkeypatch):
    files = export.exported("trivial", 3, tmp_path)
    assert np.array_equal(np.load(files.expected), np.load(files.input).clip(min=0))
    assert np.load(files.input).shape == (3, 16)
    written = files.onnx.stat().st_mtime_ns
    assert export.exported("trivial", 3, tmp_path).onnx.stat().st_mtime_ns == written

    monkeypatch.setattr(export, "recipe_key", lambda: "another")
    assert export.exported("trivial", 3, tmp_path).onnx.exists()
    assert not files.folder.exists()
