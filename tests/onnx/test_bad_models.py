"""Each wrong model or argument raises an error that names its cause."""

import contextlib

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_models import ints, normal, parse, single_node

import vitrail

X = normal(2, 3)
FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]> '


def graph_of(nodes, opset=18, **initializers):
    return parse(f"(float[2, 3] x) => (float[?, ?] y) {nodes}", opset, **initializers)


def refused(pattern):
    return pytest.raises(vitrail.UserError, match=pattern)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (
            "{ a = Add(x, b) \n b = Neg(a) \n y = Neg(b) }",
            r'cycle: node "a" \(Add\) -> node "b" \(Neg\) -> node "a"',
        ),
        ("{ y = Neg(y) }", r'cycle: node "y"'),
        ("{ y = Add(x, ghost) }", r'node "y" \(Add\) reads "ghost"'),
        ("{ y = Neg(x) \n y = Abs(x) }", '"y" is defined twice'),
        ("{ z = Neg(x) }", 'nothing defines the output "y"'),
        ("{ y = Cast<to = 7>(x) }", 'output "y" is declared as f32'),
        ("{ y = Add(x) }", r'node "y" \(Add\): its input 1 is missing'),
        ("{ y, z = Neg(x) }", "no output 1"),
        ("{ y = Softmax<axis = 2>(x) }", "the axis 2 is out of range"),
        ("{ y = Softmax<axis = 1.5>(x) }", '"axis" must be an integer'),
        ("{ y = MatMul(x, x) }", r"cannot multiply f32\[2, 3\] by f32\[2, 3\]"),
        (
            "{ y = local.F(x) }"
            + FUNCTION
            + "F (a) => (b) { b = local.G(a) }"
            + FUNCTION
            + "G (a) => (b) { b = local.F(a) }",
            "recursive",
        ),
    ],
)
def test_a_wrong_graph(nodes, cause):
    with refused(cause):
        vitrail.compile(graph_of(nodes))


def test_all_that_is_unsupported_is_listed_at_once():
    model = parse("""(float[n, 3] x, string[1] words) => (float[?, ?] y) {
        a = NonZero(x)
        b = local.Mystery(a)
        c = Cast<to = 17>(b)
        y = If(c) <then_branch = one () => (float d) { d = Unique(x) },
                   else_branch = two () => (float e) { e = Gelu(x) }>
    }""")
    with refused(
        "operators: Gelu in opset 18, NonZero, Unique, local.Mystery; unsupported types: float8e4m3fn, string"
    ):
        vitrail.compile(model)


def test_an_opset_from_the_future_is_refused():
    with refused("Neg in opset 99"):
        vitrail.compile(graph_of("{ y = Neg(x) }", opset=99))


@pytest.mark.parametrize(
    ("op", "operand"),
    [
        ("Expand", ints(2**40, 2**40, 1, 1)),
        ("Tile", ints(2**46, 2**46)),
        ("Reshape", ints(2**62, 4)),
        ("Pad", ints(0, 0, 2**63 - 1, 2**63 - 1)),
    ],
)
def test_sizes_that_overflow(op, operand):
    with refused(rf'node "subject" \({op}\).*overflows'):
        vitrail.compile(single_node(op, 18, [X, operand]))


@pytest.mark.parametrize("dims", [[2**62, 8], [-1], [7]])
def test_a_tensor_whose_shape_is_wrong(dims):
    model = graph_of("{ y = Add(x, w) }")
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=bytes(12))
    with refused('tensor "w"'):
        vitrail.compile(model)


def test_graphs_nested_too_deeply():
    model = graph_of("{}")
    graph = model.graph
    for _ in range(33):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.name = "innermost"
    with refused("nested more than 32 deep"):
        vitrail.compile(model)


def test_functions_that_expand_without_bound():
    doubling = [
        f"{FUNCTION} F{i} (a) => (c) {{ b = local.F{i + 1}(a) \n c = local.F{i + 1}(b) }}" for i in range(40)
    ]
    with refused("once its functions are inlined"):
        vitrail.compile(
            graph_of("{ y = local.F0(x) }" + "".join(doubling) + FUNCTION + "F40 (a) => (b) { b = Neg(a) }")
        )


def test_a_long_chain_needs_no_deep_recursion():
    model = graph_of("{ y = Reshape(x, s20000) }", s0=ints(3, 2))
    model.graph.node.extend(helper.make_node("Abs", [f"s{i}"], [f"s{i + 1}"]) for i in reversed(range(20000)))
    np.testing.assert_array_equal(vitrail.compile(model)(X)[0], X.reshape(3, 2))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ((X.astype(np.float64), X), r'input "x" must be f32\[n, 3\], and is f64\[2, 3\]'),
        ((X, X.T), r'input "z" must be f32\[n, 3\], and is f32\[3, 2\]'),
        ((X, X[0]), r'input "z" must be f32\[n, 3\], and is f32\[3\]'),
        ((X, X[:1]), 'the dimension "n" is 1 in input "z", and 2 in input "x"'),
    ],
)
def test_wrong_arguments(inputs, cause):
    program = vitrail.compile(parse("(float[n, 3] x, float[n, 3] z) => (float[n, 3] y) { y = Add(x, z) }"))
    for rows in (4, 5):
        program(normal(rows, 3), normal(rows, 3))
    with refused(cause):
        program(*inputs)


@pytest.mark.parametrize(
    "node",
    [
        "Gather(data, x)",
        "GatherElements(data, x)",
        "GatherND(data, x)",
        "ScatterElements(data, x, update)",
        "ScatterND(data, x, row)",
    ],
)
def test_an_index_out_of_range_names_its_node(node):
    model = parse(
        f"(int64[1, 1] x) => (float[] y) {{ [lookup] y = {node} }}", data=X, update=X[:1, :1], row=X[:1]
    )
    program = vitrail.compile(model)
    for index in (2, -3, 2**32, -(2**63)):
        with refused("lookup"):
            program(ints([index]))
    np.testing.assert_array_equal(program(ints([-1]))[0], program(ints([1]))[0])


def test_a_constant_index_out_of_range_is_found_at_once():
    with refused(r'node "subject" \(Gather\): the index 2 is out of range'):
        vitrail.compile(single_node("Gather", 18, [X, ints(0, 2)]))


@pytest.fixture(scope="module")
def varied_file():
    """Its dimension is dynamic, so nothing is compiled until it is called."""
    return parse(
        """(float[n, 2, 4, 4] x) => (float[?, ?] y) {
        a = Conv<pads = [1, 1, 1, 1], strides = [1, 1], group = 1>(x, kernel)
        b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
        shape = Shape(b)
        batch = Slice(shape, zero, one)
        rest = Constant<value = int64[1] {-1}>()
        flat = Concat<axis = 0>(batch, rest)
        c = Reshape(b, flat)
        d = Gather<axis = 1>(c, picks)
        y = local.Scores<axis = 1>(d)
    }"""
        + FUNCTION
        + "Scores <axis> (a) => (b) { b = Softmax<axis: int = @axis>(a) }",
        kernel=normal(1, 2, 3, 3),
        zero=ints(0),
        one=ints(1),
        picks=ints(3, 0),
    ).SerializeToString()


def test_every_truncation_is_refused(varied_file):
    vitrail.compile(varied_file)
    for length in range(len(varied_file)):
        with pytest.raises(vitrail.UserError):
            vitrail.compile(varied_file[:length])


def test_changed_bytes_give_a_result_or_an_error(varied_file):
    random = np.random.default_rng(0)
    trials, results = 1500, 0
    for _ in range(trials):
        damaged = bytearray(varied_file)
        position = random.integers(len(damaged))
        damaged[position] = random.choice(
            [damaged[position] ^ (1 << random.integers(8)), random.integers(256)]
        )
        with contextlib.suppress(vitrail.UserError):
            vitrail.compile(damaged, threads=1)(normal(1, 2, 4, 4))
            results += 1
    assert 0 < results < trials / 2
