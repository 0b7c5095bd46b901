"""Compiling leaves the rest of PyTorch as it was. Each case needs a process whose caches are empty."""

import os
import subprocess
import sys

EXPORT_AFTER_TRACING = """
import torch
from vitrail.torch_backend import decompositions
model, x = torch.nn.Linear(3, 2), torch.ones(1, 3)
with decompositions.whole_upsampling():
    # Tracing can get here, through PyTorch's lazy imports.
    torch._decomp.core_aten_decompositions()
assert torch.onnx.export(model, (x,), verbose=False).model.graph.outputs
"""


def test_export_works_after_tracing():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", EXPORT_AFTER_TRACING], env=environment, check=True)
