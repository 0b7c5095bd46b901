"""Exports each model to ONNX once, and keeps the files for later runs."""

import hashlib
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from bench.inference.case import Files
from bench.inference.models import MODELS


def recipe_key() -> str:
    """Changes with anything that decides the files' contents."""
    sources = [Path(__file__), *sorted(Path(__file__).with_name("models").glob("*.py"))]
    recipe = [version("torch"), version("onnxscript"), *(source.read_text() for source in sources)]
    return hashlib.sha256("\n".join(recipe).encode()).hexdigest()[:16]


def write(name: str, batch: int, files: Files) -> None:
    module, x = MODELS[name].build(), MODELS[name].example_input(batch)
    np.save(files.input, x.numpy())
    with torch.no_grad():
        np.save(files.expected, module(x).contiguous().numpy())
    torch.onnx.export(module, (x,), files.onnx, input_names=["x"], output_names=["y"], verbose=False)


def exported(name: str, batch: int, store: Path) -> Files:
    """From the store if they are there. Otherwise they replace any from an older recipe."""
    versions = store / f"{name}-{batch}"
    files = Files(versions / recipe_key())
    if not files.folder.exists():
        print(f"{name} at batch {batch}: exporting", file=sys.stderr)
        shutil.rmtree(versions, ignore_errors=True)
        partial = versions / "partial"
        partial.mkdir(parents=True)
        write(name, batch, Files(partial))
        partial.rename(files.folder)
    return files
