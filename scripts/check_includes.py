"""Checks that each folder includes only from itself and from the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. The folders of one layer may not include each other. All but `python` are under src/.
LAYERS = (
    ("support",),
    ("graph", "machine", "storage"),
    ("ops", "runtime"),
    ("compiler",),
    ("onnx", "models", "data", "photonic", "parallel"),
    ("driver",),
    ("estimate",),
    ("train",),
    ("cluster", "report", "api"),
    ("cli", "python"),
)
LAYER_OF = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*(?P<bracket>["<])(?P<path>[^">]+)')


def objection(folder: str, line: str, existing_folders: set[str]) -> str | None:
    """Why a file in `folder` may not hold this line, or None if it may."""
    include = INCLUDE.match(line)
    if include is None:
        return None
    target, *rest = include["path"].split("/")
    if ".." in (target, *rest):
        return "include by the path from src/, without '..'"
    is_ours = target in LAYER_OF and (include["bracket"] == '"' or target in existing_folders)
    if is_ours and target != folder and LAYER_OF[target] >= LAYER_OF[folder]:
        return f"{folder}/ may not include {target}/"
    return None


def violations(root: Path) -> Iterator[str]:
    """One message for each forbidden include, and for each source file that belongs to no layer."""
    existing_folders = {path.name for path in root.glob("src/*")}
    for path in sorted([*root.glob("src/**/*"), *root.glob("python/**/*")]):
        if path.suffix not in (".h", ".cpp"):
            continue
        name = path.relative_to(root)
        folder = name.parts[1] if name.parts[0] == "src" else name.parts[0]
        if folder not in LAYER_OF:
            yield f"{name}: its folder is in no layer"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if reason := objection(folder, line, existing_folders):
                yield f"{name}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or None)
