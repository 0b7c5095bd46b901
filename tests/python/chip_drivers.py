"""Hardware files that name a driver."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "build/examples/driver/reference.toml"
# Its tiles divide few sizes.
EXACT_CORE = """
[core]
kind = "crossbar"
block = 16
columns = 7
input_bits = 8
weight_bits = 6
"""


def exact_chip(folder, *macros, options="port=1"):
    """Builds exact_chip.c as a vendor would, from the header alone. Returns its hardware file."""
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fvisibility=hidden"]
    source = Path(__file__).with_name("exact_chip.c")
    library = ["-O2", "-shared", "-fPIC", "-o", folder / "exact.so"]
    subprocess.run(["gcc", *strict, *macros, "-I", ROOT / "include", source, *library], check=True)
    hardware = folder / "exact.toml"
    hardware.write_text(f'{EXACT_CORE}\n[driver]\nlibrary = "exact.so"\noptions = "{options}"\n')
    return hardware
