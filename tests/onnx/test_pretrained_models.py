"""Published models, exported with dynamic dimensions, against PyTorch."""

import numpy as np
import pytest
import torch
from pretrained import NAMES, Pretrained, published_minilm_onnx

import vitrail


def assert_agrees_with_pytorch(path, model, sizes):
    program = vitrail.compile(path)
    for batch, length in sizes:
        inputs = model.example_inputs(batch, length)
        with torch.no_grad():
            expected = model(*inputs.values()).numpy()
        (output,) = program(inputs)
        assert output.shape == expected.shape
        assert np.linalg.norm(output - expected) < 2e-5 * np.linalg.norm(expected)
    assert program.compilations <= 2


@pytest.mark.parametrize("name", [name for name in NAMES if name != "all-MiniLM-L6-v2"])
def test_an_exported_model(name, tmp_path):
    model = Pretrained(name)
    model.export(tmp_path / "model.onnx")
    sizes = [(1, 12), (2, 19), *([(3, 16)] if "input_ids" in model.input_names else [])]
    assert_agrees_with_pytorch(tmp_path / "model.onnx", model, sizes)
    for file in tmp_path.iterdir():
        file.unlink()


def test_minilm_as_published():
    assert_agrees_with_pytorch(
        published_minilm_onnx(), Pretrained("all-MiniLM-L6-v2"), [(1, 12), (2, 19), (1, 33), (4, 128)]
    )
