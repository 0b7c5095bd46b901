"""What the accuracy sweep trains on."""

from dataclasses import dataclass
from pathlib import Path

from bench.photonic.hardware import EACH_KIND


@dataclass(frozen=True)
class Variant:
    hardware: str | None
    settings: tuple[str, ...] = ()

    def flags(self) -> list[str]:
        chosen = ["--hardware", self.hardware] if self.hardware else []
        return chosen + [word for setting in self.settings for word in ("--set", setting)]


def at_bits(bits: int, **recipe: object) -> Variant:
    settings = [f"core.input_bits={bits}", f"core.weight_bits={bits}"]
    return Variant("photonic", (*settings, *(f"recipe.{key}={value}" for key, value in recipe.items())))


DIGITAL = Variant(None)
RECIPE_BITS = 5
# Each takes one measure out of the preset's recipe, or adds one.
REMOVALS: dict[str, dict[str, object]] = {
    "no-block-scaling": {"scaling": "vector"},
    "no-gain-control": {"gain_control": "false"},
    "no-chopping": {"chopping": "false"},
    "no-stochastic-rounding": {"stochastic_rounding": "none"},
    "no-hadamard": {"hadamard": "none"},
}
ADDITIONS: dict[str, dict[str, object]] = {
    "hadamard-everywhere": {"hadamard": "all"},
    "4-reads": {"reads": 4},
    "2-input-slices": {"input_slices": 2},
    "2-weight-slices": {"weight_slices": 2},
}
GROUPS = {
    "cores": {Path(hardware).stem: Variant(hardware) for hardware in (*EACH_KIND, "lt-b")},
    "bits": {f"{bits}-bit": at_bits(bits) for bits in (4, 5, 6, 8)},
    "recipe": {name: at_bits(RECIPE_BITS, **change) for name, change in (REMOVALS | ADDITIONS).items()},
}
