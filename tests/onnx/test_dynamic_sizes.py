"""Symbolic sizes, and the guards that make a program be compiled again when they would be wrong."""

import numpy as np
import onnx
import pytest
import torch
import transformers
from onnx_models import assert_agrees_with_peer, assert_close, ints, normal, parse

import vitrail


def calls(*shapes):
    return [{"x": normal(*shape)} for shape in shapes]


def test_shape_arithmetic_stays_symbolic():
    model = parse(
        """(float[b, n, 6] x) => (float[?, ?, ?] y, int64[3] sizes) {
        shape = Shape(x)
        length = Gather(shape, one)
        batch = Slice(shape, zeros, ones)
        real = Cast<to = 1>(length)
        doubled = Mul(real, two)
        whole = Cast<to = 7>(doubled)
        listed = Unsqueeze(whole, zeros)
        sizes = Concat<axis = 0>(batch, listed, inferred)
        folded = Reshape(x, sizes)
        positions = Range(zero, whole, one)
        column = Unsqueeze(positions, ones)
        offsets = Cast<to = 1>(column)
        y = Add(folded, offsets)
    }""",
        zero=np.int64(0),
        one=np.int64(1),
        two=np.float32(2),
        zeros=ints(0),
        ones=ints(1),
        inferred=ints(-1),
    )
    program = assert_agrees_with_peer(model, *calls((2, 3, 6), (2, 4, 6), (3, 5, 6), (1, 7, 6), (4, 3, 6)))
    assert program.compilations == 2


def test_a_slice_is_clamped_on_either_side_of_its_bound():
    model = parse("(float[n] x) => (float[?] y) { y = Slice(x, starts, ends) }", starts=ints(2), ends=ints(6))
    assert_agrees_with_peer(model, *calls(*[(n,) for n in (4, 5, 3, 6, 7, 9, 2, 1, 0, 5)]))


def test_dimensions_may_be_equal_in_one_call_and_broadcast_in_the_next():
    model = parse("(float[?, ?] x, float[?, ?] z) => (float[?, ?] y) { y = Add(x, z) }")
    pairs = [
        ((2, 3), (2, 3)),
        ((1, 4), (1, 4)),
        ((3, 4), (3, 4)),
        ((1, 4), (3, 4)),
        ((3, 4), (3, 1)),
        ((3, 1), (1, 4)),
    ]
    program = assert_agrees_with_peer(model, *[{"x": normal(*a), "z": normal(*b, seed=1)} for a, b in pairs])
    with pytest.raises(
        vitrail.UserError, match=r'node "y" \(Add\): shapes \[2, 4\] and \[3, 4\] do not broadcast'
    ):
        program(normal(2, 4), normal(3, 4))


def test_a_squeeze_without_axes_follows_the_sizes():
    model = parse("(float[a, b] x) => (int64[?] y) { fewer = Squeeze(x) \n y = Shape(fewer) }")
    assert_agrees_with_peer(model, *calls((2, 3), (2, 4), (1, 4), (3, 1), (1, 1), (3, 3)))


def test_a_skip_connection_serves_every_even_size():
    model = parse(
        """(float[1, 2, h, w] x) => (float[1, 4, ?, ?] y) {
        small = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, weight)
        large = Resize(small, "", scales)
        y = Concat<axis = 1>(x, large)
    }""",
        weight=normal(2, 2, 3, 3),
        scales=np.float32([1, 1, 2, 2]),
    )
    program = assert_agrees_with_peer(
        model, *calls((1, 2, 8, 8), (1, 2, 6, 10), (1, 2, 12, 8), (1, 2, 10, 6))
    )
    assert program.compilations == 2
    with pytest.raises(vitrail.UserError, match=r'node "y" \(Concat\)'):
        program(normal(1, 2, 7, 8))


def test_a_shape_follows_the_elements_of_an_input():
    model = parse("(float[12] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }")
    shapes = [ints(3, 4), ints(2, -1), ints(3, 4), ints(2, -1)]
    program = assert_agrees_with_peer(
        model, *[{"x": normal(12, seed=i), "shape": shape} for i, shape in enumerate(shapes)]
    )
    assert program.compilations == 2


def test_a_branch_on_a_size_is_inlined():
    model = parse(
        """(float[n] x) => (float[n] y) {
        count = Size(x)
        short = Less(count, four)
        y = If(short) <then_branch = first () => (float[n] a) { a = Neg(x) },
                       else_branch = second () => (float[n] b) { b = Exp(x) }>
    }""",
        four=np.int64(4),
    )
    assert_agrees_with_peer(model, *calls((2,), (3,), (4,), (5,), (1,)))


def test_a_shape_that_depends_on_much_data_is_refused():
    model = parse("(int64[5000] x) => (float[?] y) { most = ReduceMax(x) \n y = ConstantOfShape(most) }")
    with pytest.raises(vitrail.UserError, match=r'node "y" \(ConstantOfShape\).* the data of "x"'):
        vitrail.compile(model)


class SmallBert(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        sizes = {"vocab_size": 50, "hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 48}
        self.bert = transformers.BertModel(
            transformers.BertConfig(num_hidden_layers=1, initializer_range=0.2, **sizes)
        )

    def forward(self, ids, mask):
        return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state


def padded_tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1:, length // 2 + 1 :] = 0
    return torch.randint(50, (batch, length)), mask


def test_bert_at_every_length_generates_code_at_most_three_times(tmp_path):
    bert = SmallBert().eval()
    axes = {0: "batch", 1: "length"}
    torch.onnx.export(
        bert, padded_tokens(2, 9), tmp_path / "bert.onnx", dynamic_shapes=(axes, axes), verbose=False
    )
    program = vitrail.compile(onnx.load(tmp_path / "bert.onnx"), threads=1)
    for batch, length in [*((1, length) for length in range(1, 513)), (3, 1), (5, 40)]:
        inputs = padded_tokens(batch, length)
        with torch.no_grad():
            assert_close(program(*inputs), [bert(*inputs).numpy()])
    assert program.compilations <= 3
    with pytest.raises(vitrail.UserError, match="node"):
        program(*padded_tokens(1, 513))


@pytest.mark.parametrize("rounding", ["Floor", "Ceil", "Identity"])
@pytest.mark.parametrize(
    ("op", "number", "symbolic"), [("Div", 7, True), ("Mul", 1.5, True), ("Mul", 0.7, False)]
)
def test_a_size_that_is_scaled_in_floats_and_rounded(op, number, symbolic, rounding):
    model = parse(
        f"""(float[n] x) => (float[?] y) {{
        shape = Shape(x)
        real = Cast<to = 1>(shape)
        scaled = {op}(real, number)
        rounded = {rounding}(scaled)
        whole = Cast<to = 7>(rounded)
        y = ConstantOfShape(whole)
    }}""",
        number=np.float32(number),
    )
    program = assert_agrees_with_peer(model, *calls(*[(n,) for n in (9, 10, 13, 14, 15, 20, 21)]))
    assert program.compilations == (2 if symbolic else 7)


def test_a_resize_by_one_and_a_half_serves_every_size():
    model = parse(
        '(float[1, 2, h, w] x) => (y) { y = Resize<mode = "linear">(x, , scales) }',
        scales=np.float32([1, 1, 1.5, 0.75]),
    )
    program = assert_agrees_with_peer(model, *calls(*[(1, 2, n, n + 3) for n in range(5, 10)]))
    assert program.compilations == 2


@pytest.mark.parametrize("equation", ["bik,bjk->bij", "...ik, ...jk -> ...ij"])
def test_an_einsum_of_dimensions_without_names_serves_every_size(equation):
    model = parse(
        f'(float[?, ?, ?] x, float[?, ?, ?] z) => (y) {{ y = Einsum<equation = "{equation}">(x, z) }}'
    )
    sizes = [{"x": normal(n, 3, n + 1), "z": normal(n, n + 2, n + 1)} for n in range(2, 6)]
    assert assert_agrees_with_peer(model, *sizes).compilations == 2


@pytest.mark.parametrize("name", ["?", "None", "-1"])
def test_a_placeholder_is_no_name(name):
    model = parse("(float[a, b] x) => (y) { y = Relu(x) }")
    for dimension in model.graph.input[0].type.tensor_type.shape.dim:
        dimension.dim_param = name
    assert_agrees_with_peer(model, *calls((2, 3)))
