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
RECIPE_BITS = 4
BARE_RECIPE = {
    "scaling": "vector",
    "gain_control": "false",
    "stochastic_rounding": "none",
    "hadamard": "none",
    "reads": 1,
    "input_slices": 1,
    "weight_slices": 1,
}
MEASURES: dict[str, dict[str, object]] = {
    "bare": {},
    "block-scaling": {"scaling": "block"},
    "gain-control": {"gain_control": "true"},
    "stochastic-rounding": {"stochastic_rounding": "gradients"},
    "hadamard": {"hadamard": "all"},
    "4-reads": {"reads": 4},
    "2-input-slices": {"input_slices": 2},
    "2-weight-slices": {"weight_slices": 2},
}
GROUPS = {
    "cores": {Path(hardware).stem: Variant(hardware) for hardware in EACH_KIND},
    "bits": {f"{bits}-bit": at_bits(bits) for bits in (4, 5, 6, 8)},
    "recipe": {name: at_bits(RECIPE_BITS, **(BARE_RECIPE | change)) for name, change in MEASURES.items()},
}
