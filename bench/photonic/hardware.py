"""The hardware that stands for each kind of core."""

from pathlib import Path

# Files are relative to the repository, where Vitrail's processes start.
EACH_KIND = (
    "photonic",
    "crossbar",
    "weight-bank",
    "microring",
    "mzi-mesh",
    "rns",
    "bench/photonic/custom.toml",
)


def hardware_argument(text: str) -> str:
    return str(Path(text).resolve()) if Path(text).is_file() else text
