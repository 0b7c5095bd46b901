"""Checks the tree that `cmake --install` makes of the build."""

import os
import subprocess
from pathlib import Path

from cpp_example import check_example


def test_the_example_builds_against_an_installed_tree_that_has_moved(tmp_path):
    build = Path(os.environ["VITRAIL_PROGRAM"]).parent
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "installed"], check=True)
    check_example((tmp_path / "installed").rename(tmp_path / "moved"), tmp_path / "example")
