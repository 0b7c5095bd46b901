"""What every contestant is asked to run."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    context: int
    vocab: int
    batch: int

    def __str__(self) -> str:
        return ", ".join(map(str, astuple(self)))


@dataclass(frozen=True)
class Case:
    shape: Shape
    precision: str
    threads: int
    tuned_malloc: bool = True


NAMED_SHAPES = {
    "tiny": Shape(4, 128, 4, 64, 65, 12),
    "small": Shape(6, 384, 6, 256, 65, 8),
    "gpt2": Shape(12, 768, 12, 256, 50257, 4),
    "odd-narrow": Shape(3, 200, 5, 100, 1001, 7),
    "odd-long": Shape(2, 560, 7, 650, 4099, 3),
}


def parse_shape(text: str) -> Shape:
    """A name from NAMED_SHAPES, or "layers,width,heads,context,vocab,batch". Raises ValueError otherwise."""
    if text in NAMED_SHAPES:
        return NAMED_SHAPES[text]
    sizes = text.split(",")
    if len(sizes) != 6 or not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise ValueError(f"'{text}' is neither a shape's name nor six positive sizes")
    shape = Shape(*map(int, sizes))
    if shape.width % shape.heads:
        raise ValueError(f"{shape.heads} heads do not divide a width of {shape.width}")
    return shape


def weight_shapes(shape: Shape) -> dict[str, tuple[int, ...]]:
    """GPT-2's weights, named and laid out as in Hugging Face's GPT2Model."""
    width = shape.width
    layers = {"ln_f": (width,)} | {
        f"h.{layer}.{name}": size
        for layer in range(shape.layers)
        for name, size in (
            ("ln_1", (width,)),
            ("attn.c_attn", (width, 3 * width)),
            ("attn.c_proj", (width, width)),
            ("ln_2", (width,)),
            ("mlp.c_fc", (width, 4 * width)),
            ("mlp.c_proj", (4 * width, width)),
        )
    }
    return {
        "wte.weight": (shape.vocab, width),
        "wpe.weight": (shape.context, width),
        **{f"{name}.weight": size for name, size in layers.items()},
        **{f"{name}.bias": size[-1:] for name, size in layers.items()},
    }
