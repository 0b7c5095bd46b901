"""What every contestant is asked to run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    model: str
    batch: int
    precision: str
    threads: int

    def __str__(self) -> str:
        return f"{self.model} at batch {self.batch} in {self.precision}"


@dataclass(frozen=True)
class Files:
    """A model at one batch size: its ONNX file, an input, and eager PyTorch's output in fp32."""

    folder: Path

    @property
    def onnx(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def input(self) -> Path:
        return self.folder / "input.npy"

    @property
    def expected(self) -> Path:
        return self.folder / "expected.npy"
