"""Checks the wheel that `make wheel` left in dist/."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from cpp_example import check_example
from elftools.elf.elffile import ELFFile

# What every manylinux system has.
SYSTEM_LIBRARIES = ("ld-linux", "libc.so", "libm.so", "libgcc_s.so", "libstdc++.so", "libz.so")


@pytest.fixture(scope="module")
def wheel(pytestconfig):
    wheels = list(pytestconfig.rootpath.glob("dist/*.whl"))
    assert len(wheels) == 1, "run `make wheel` first"
    return wheels[0]


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    """A virtual environment that holds the wheel and nothing else."""
    root = tmp_path_factory.mktemp("environment")
    venv.create(root)
    run(sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--python", root, wheel)
    return root


@pytest.fixture(scope="module")
def site_packages(environment):
    return next(environment.glob("lib/python*/site-packages"))


@pytest.fixture(scope="module")
def binaries(site_packages):
    """The dynamic section of each ELF file, by file name."""
    files = [path for path in site_packages.rglob("*") if path.is_file()]
    found = {path.name: read_dynamic(path) for path in files if path.read_bytes().startswith(b"\x7fELF")}
    assert {"vitrail", "libvitrail.so"} <= found.keys()
    return found


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("the quick brown fox jumps over the lazy dog\n" * 100)
    return path


def read_dynamic(path):
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        return {
            "needed": [tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")],
            "symbols": [symbol.name for symbol in elf.get_section_by_name(".dynsym").iter_symbols()],
        }


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_is_under_50_mb_and_holds_llvm_once(wheel):
    assert wheel.stat().st_size < 50e6
    with zipfile.ZipFile(wheel) as archive:
        holders = [Path(name).name for name in archive.namelist() if b"LLVM ERROR" in archive.read(name)]
    assert holders == ["libvitrail.so"]


def test_needs_only_its_own_libraries_and_the_systems(binaries):
    needed = {library for binary in binaries.values() for library in binary["needed"]}
    assert [name for name in needed - binaries.keys() if not name.startswith(SYSTEM_LIBRARIES)] == []


def test_neither_exports_nor_imports_an_llvm_symbol(binaries):
    symbols = [symbol for binary in binaries.values() for symbol in binary["symbols"]]
    assert [symbol for symbol in symbols if "llvm" in symbol.lower()] == []


def test_the_command_trains_without_a_compiler_on_the_path(environment, corpus, tmp_path):
    flags = ["--data", corpus, "--out", tmp_path / "run", "--layers", "1", "--steps", "2"]
    run(environment / "bin/vitrail", "train", *flags, PATH="", VITRAIL_CACHE=str(tmp_path / "cache"))
    assert (tmp_path / "run/model/model.safetensors").exists()


def test_holds_every_python_file_and_needs_only_numpy(wheel, pytestconfig):
    sources = pytestconfig.rootpath / "python"
    with zipfile.ZipFile(wheel) as archive:
        assert {str(path.relative_to(sources)) for path in sources.rglob("*.py")} <= set(archive.namelist())
        (metadata,) = (
            archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA")
        )
    needed = [
        line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra" not in line
    ]
    assert needed == ["Requires-Dist: numpy>=1.26"]


def test_the_cpp_example_builds_against_it(environment, tmp_path):
    prefix = run(environment / "bin/python", "-I", "-c", "import vitrail; print(vitrail.cmake_prefix_path)")
    check_example(prefix.strip(), tmp_path)


@pytest.mark.parametrize("modules", ["vitrail, torch, numba", "numba, torch, vitrail"])
def test_compiles_beside_torch_and_numba(site_packages, corpus, tmp_path, modules):
    script = f"""
import os, sys
sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
import {modules}
assert vitrail.__file__.startswith({str(site_packages)!r})
assert numba.njit(lambda x: x + 1)(1) == 2
assert vitrail.train(data={str(corpus)!r}, out={str(tmp_path / "run")!r}, layers=1, steps=2)["loss"] > 0
assert numba.njit(lambda x: x * 3)(2) == 6
assert torch.ones(3).sum() == 3
"""
    run(sys.executable, "-c", script, PYTHONPATH=str(site_packages), VITRAIL_CACHE=str(tmp_path))
