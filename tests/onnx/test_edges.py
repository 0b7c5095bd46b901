"""Empty and size-1 axes, special values, long sums, and very large tensors."""

import numpy as np
import pytest
from onnx_models import assert_agrees_with_peer, assert_close, ints, normal, parse, run_node, single_node

import vitrail

SPECIAL = np.array([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 100, -100], np.float32)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4), (2, 3, 0), (1, 1, 1)])
def test_empty_and_single_axes(shape):
    model = parse(
        """(float[a, b, c] x) => (float[?, ?, ?] gram, float[?, ?] sums, float[?, ?, ?] joined) {
        t = Transpose<perm = [0, 2, 1]>(x)
        gram = MatMul(x, t)
        weights = Softmax(x)
        sums = ReduceSum<keepdims = 0>(weights, one)
        joined = Concat<axis = 1>(x, weights)
    }""",
        one=ints(1),
    )
    assert_agrees_with_peer(model, {"x": normal(2, 3, 4)}, {"x": normal(3, 2, 5)}, {"x": normal(*shape)})


@pytest.mark.parametrize(
    ("op", "identity"),
    [("ReduceSum", 0), ("ReduceProd", 1), ("ReduceMax", -np.inf), ("ReduceLogSumExp", -np.inf)],
)
def test_reducing_nothing_gives_the_identity(op, identity):
    assert run_node(op, [normal(2, 0), ints(1)])[0].tolist() == [[identity], [identity]]


@pytest.mark.parametrize(
    "op",
    ["Relu", "Sigmoid", "Tanh", "Erf", "Exp", "Log", "Sqrt", "Reciprocal", "Floor", "Sin", "IsNaN", "IsInf"],
)
def test_functions_of_special_values(op):
    assert_agrees_with_peer(single_node(op, 18, [SPECIAL]), {"x": SPECIAL})


@pytest.mark.parametrize(
    ("op", "oracle"),
    [
        ("Max", np.maximum),
        ("Min", np.minimum),
        ("Div", np.divide),
        ("Mul", np.multiply),
        ("Pow", np.power),
        ("LessOrEqual", np.less_equal),
    ],
)
def test_pairs_of_special_values(op, oracle):
    column = SPECIAL[:, None]
    with np.errstate(all="ignore"):
        assert_close(run_node(op, [column, SPECIAL]), [oracle(column, SPECIAL)])
        for constant in SPECIAL[:4]:
            assert_close(run_node(op, [column, constant]), [oracle(column, constant)])


def test_a_softmax_of_minus_infinities_is_nan_in_that_row_alone():
    x = np.array([[-np.inf] * 3, [0, -np.inf, 0]], np.float32)
    np.testing.assert_array_equal(run_node("Softmax", [x])[0], [[np.nan] * 3, [0.5, 0, 0.5]])


@pytest.mark.parametrize("as_bias", [False, True])
def test_a_fully_masked_attention_row_is_zero(as_bias):
    queries, keys, values = (normal(1, 2, 150, 8, seed=seed) for seed in range(3))
    seen = normal(150, 150) > 0
    seen[[0, 77]] = False
    mask = np.where(seen, 0, -np.inf).astype(np.float32) if as_bias else seen
    weights = np.exp(queries @ keys.swapaxes(2, 3) / 8**0.5) * seen
    expected = weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30) @ values
    outputs = run_node("Attention", [queries, keys, values, mask], opset=23)
    assert_close(outputs, [expected])
    assert not outputs[0][:, :, [0, 77]].any()


def test_a_long_sum_keeps_its_precision():
    x = np.random.default_rng(0).random(30_000_000, np.float32)
    np.testing.assert_allclose(run_node("ReduceSum", [x])[0], x.sum(dtype=np.float64), rtol=2e-6)


@pytest.mark.parametrize(
    ("op", "parameters", "settings"),
    [
        ("LayerNormalization", 4096, {}),
        ("InstanceNormalization", 3, {}),
        ("GroupNormalization", 3, {"num_groups": 3}),
    ],
)
def test_norms_of_data_far_from_zero(op, parameters, settings):
    x = normal(2, 3, 4096) + 10_000
    centred = x.astype(np.float64) - x.mean(-1, keepdims=True, dtype=np.float64)
    gain, bias = np.ones(parameters, np.float32), np.zeros(parameters, np.float32)
    # The data's own spacing is 1e-3, and so is that of its mean.
    np.testing.assert_allclose(
        run_node(op, [x, gain, bias], opset=21, **settings)[0],
        centred / centred.std(-1, keepdims=True),
        atol=3e-3,
    )


def test_spelled_out_gelu_agrees_in_both_tails():
    model = parse(
        """(float[n] x) => (float[n] y) {
        scaled = Div(x, root)
        odd = Erf(scaled)
        gate = Add(odd, one)
        doubled = Mul(x, gate)
        y = Mul(doubled, half)
    }""",
        root=np.float32(2**0.5),
        one=np.float32(1),
        half=np.float32(0.5),
    )
    assert_agrees_with_peer(
        model, {"x": np.concatenate([np.linspace(-20, 20, 1001, dtype=np.float32), SPECIAL])}
    )


@pytest.mark.parametrize("length", [1, 131, 400, 2 * 3 * 5 * 7 * 11, 65536])
def test_fourier_transforms_of_any_length(length):
    x = normal(2, length, 2, dtype=np.float64)
    spectrum = np.fft.fft(x[..., 0] + 1j * x[..., 1])
    assert_close(run_node("DFT", [x], opset=20), [np.stack([spectrum.real, spectrum.imag], -1)], 1e-10)


def test_a_tensor_past_two_to_the_31_elements():
    rows, columns = 2**15 + 1, 2**16
    model = parse(
        f"""(uint8[{rows}, {columns}] x) => (uint8[?] peaks, int64 place, uint8[?] tail) {{
        peaks = ReduceMax<keepdims = 0>(x, one)
        flat = Reshape(x, all)
        place = ArgMax<keepdims = 0>(flat)
        tail = Gather(flat, late)
    }}""",
        one=ints(1),
        all=ints(-1),
        late=ints(-1, 2**31 + 5, 3),
    )
    x = np.zeros((rows, columns), np.uint8)
    x[0, 3], x[-1, 5], x[-1, -1] = 1, 9, 4
    peaks, place, tail = vitrail.compile(model)(x)
    assert (peaks[0], peaks[-1], peaks.sum()) == (1, 9, 10)
    assert place == 2**31 + 5
    assert tail.tolist() == [4, 9, 1]
