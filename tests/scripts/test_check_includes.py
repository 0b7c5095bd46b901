import pytest

from check_includes import violations


def check(root, name, line):
    (root / "src/driver").mkdir(parents=True)
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(f"#pragma once\n{line}\n")
    return list(violations(root))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("src/graph/node.h", '#include "support/error.h"'),
        ("src/compiler/cpu/emit.cpp", '#include "compiler/kernel/kernel.h"'),
        ("src/graph/node.h", "#include <onnx/onnx_pb.h>"),
        ("src/graph/node.h", '// #include "driver/trainer.h"'),
        ("python/bindings.cpp", '#include "train/loop.h"'),
    ],
)
def test_allows(tmp_path, name, line):
    assert check(tmp_path, name, line) == []


@pytest.mark.parametrize(
    ("name", "line", "reason"),
    [
        ("src/graph/node.h", '#include "ops/matmul.h"', "graph/ may not include ops/"),
        ("src/graph/node.h", '#include "machine/machine.h"', "graph/ may not include machine/"),
        ("src/compiler/cpu/emit.cpp", "#  include <driver/trainer.h>", "compiler/ may not include driver/"),
        ("python/bindings.cpp", '#include "cli/flags.h"', "python/ may not include cli/"),
        ("src/graph/node.h", '#include "../ops/matmul.h"', "include by the path from src/, without '..'"),
    ],
)
def test_forbids(tmp_path, name, line, reason):
    assert check(tmp_path, name, line) == [f"{name}:2: {reason}"]


def test_a_new_folder_needs_a_layer(tmp_path):
    assert check(tmp_path, "src/misc/util.h", "") == ["src/misc/util.h: its folder is in no layer"]
