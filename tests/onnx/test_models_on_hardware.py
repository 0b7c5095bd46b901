from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ideal_core import NOISE, assert_same_but_for_ties, convolved_on_core, on_core, write_core
from onnx_models import normal, parse, single_node

import vitrail

X, W, V = normal(9, 40), normal(40, 24), normal(24, 10)


@pytest.fixture
def core(tmp_path):
    return write_core(tmp_path)


def two_layers():
    model = parse("(float[n, 40] x) => (h, y) { h = MatMul(x, w) y = MatMul(h, v) }", w=W, v=V)
    model.graph.node[0].name, model.graph.node[1].name = "/first/MatMul", "/second/MatMul"
    return model


def test_a_product_follows_the_formula_at_every_size(core):
    program = vitrail.compile(single_node("MatMul", 18, [X, W], dynamic=True), hardware=core)
    for rows in (9, 1, 70):
        x = normal(rows, 40)
        assert_same_but_for_ties(program(x)[0], on_core(x, W))
    assert program(normal(0, 40))[0].shape == (0, 24)


def test_health_describes_the_next_call_and_leaves_it_alone(core):
    settings = NOISE | {"recipe.gain_control": True}
    measured, plain = (vitrail.compile(two_layers(), hardware=core, set=settings) for _ in range(2))
    gains = set()
    for _ in range(2):
        first, second = measured.health(X)
        h, y = measured(X)
        assert np.array_equal(y, plain(X)[1])
        assert (first["layer"], second["layer"]) == ("/first/MatMul", "/second/MatMul")
        snr = np.linalg.norm(X @ W) / np.linalg.norm(h - X @ W)
        assert first["snr_db"] == pytest.approx(20 * np.log10(snr), abs=0.05)
        gains.add(first["gain"])
    assert len(gains) == 2
    assert vitrail.compile(single_node("Relu", 18, [X]), hardware=core).health(X) == []
    with pytest.raises(vitrail.UserError, match="none is given"):
        vitrail.compile(two_layers()).health(X)


def test_a_dynamic_depth_is_cut_into_the_same_blocks(core):
    program = vitrail.compile(
        parse("(float[9, k] x, float[k, 24] w) => (y) { y = MatMul(x, w) }"), hardware=core
    )
    for depth in (40, 7, 64):
        x, w = normal(9, depth), normal(depth, 24)
        assert_same_but_for_ties(program(x, w)[0], on_core(x, w))


def test_a_constant_stays_in_place_on_the_left_too(core):
    model = parse("(float[40, 9] x) => (y) { y = MatMul(w, x) }", w=W.T)
    assert_same_but_for_ties(vitrail.compile(model, hardware=core)(X.T)[0], on_core(X, W).T)


def test_a_convolution_follows_the_formula(core):
    image, filters = normal(2, 4, 7, 6), normal(5, 4, 2, 2)
    (y,) = vitrail.onnx_backend.run_model(single_node("Conv", 18, [image, filters]), image, hardware=core)
    assert_same_but_for_ties(y, convolved_on_core(image, filters))


@pytest.mark.parametrize("choice", [{"layers": ["/second/*"]}, {"digital_layers": ["*first*"]}])
def test_patterns_choose_nodes_by_name(core, choice):
    overrides = {f"placement.{key}": value for key, value in choice.items()}
    hidden, y = vitrail.compile(two_layers(), hardware=core, set=overrides)(X)
    np.testing.assert_allclose(hidden, X @ W, atol=1e-5)
    assert_same_but_for_ties(y, on_core(hidden, V))


def test_a_pattern_that_matches_nothing_lists_the_layers(core):
    with pytest.raises(vitrail.UserError, match=r"'third'.*/first/MatMul, /second/MatMul"):
        vitrail.compile(two_layers(), hardware=core, set={"placement.layers": ["third"]})(X)


def test_a_product_of_integers_must_be_named_as_digital(core):
    x, w = (X * 9).astype(np.int8), (W * 9).astype(np.int8)
    model = single_node("MatMulInteger", 18, [x, w])
    with pytest.raises(vitrail.UserError, match="the integers of 'subject'"):
        vitrail.compile(model, hardware=core)
    (y,) = vitrail.compile(model, hardware=core, set={"placement.digital_layers": ["subject"]})(x)
    np.testing.assert_array_equal(y, x.astype(np.int32) @ w)


def test_each_call_has_fresh_noise_that_repeats_from_the_seed(core):
    def compiled(seed):
        return vitrail.compile(two_layers(), hardware=core, set=NOISE, seed=seed)

    program = compiled(1)
    calls = [program(X)[1].tobytes() for _ in range(12)]
    assert len(set(calls)) == 12
    assert compiled(2)(X)[1].tobytes() not in calls

    program = compiled(1)
    program.explain({"x": X}, measure=True)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: program(X)[1].tobytes(), range(12))) == set(calls)


def test_a_later_token_leaves_earlier_results_alone(core):
    tokens = 24
    model = parse(
        """(float[2, 24, 16] x) => (y) {
            q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)
            kt = Transpose<perm = [0, 2, 1]>(k)
            s = MatMul(q, kt)  masked = Add(s, mask)  p = Softmax(masked)
            y = MatMul(p, v)
        }""",
        mask=np.triu(np.full((tokens, tokens), -np.inf, np.float32), 1),
        **{name: normal(16, 16, seed=seed) / 8 for seed, name in enumerate(["wq", "wk", "wv"])},
    )
    x = normal(2, tokens, 16)
    changed = x.copy()
    changed[:, 20] *= 30
    first, second = (vitrail.compile(model, hardware=core, set=NOISE)(each)[0] for each in (x, changed))
    assert first[:, :20].tobytes() == second[:, :20].tobytes()
    assert (first[:, 20] != second[:, 20]).any()


@pytest.mark.parametrize("name", ["none", "host"])
def test_these_names_mean_digital(name):
    np.testing.assert_array_equal(
        vitrail.compile(two_layers(), hardware=name)(X)[1], vitrail.compile(two_layers())(X)[1]
    )
    with pytest.raises(vitrail.UserError, match="needs --hardware"):
        vitrail.compile(two_layers(), hardware=name, set=NOISE)
