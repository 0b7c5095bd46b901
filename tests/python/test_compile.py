"""`vitrail.compile` and `vitrail.onnx_backend`, as a user calls them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from small_models import WEIGHT, WIDTH, check_layer, layer, layer_inputs, model_of, port

import vitrail
from vitrail import onnx_backend


@pytest.mark.parametrize("form", ["proto", "bytes", "path", "text"])
def test_takes_a_model_in_each_form(form, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(layer(), path)
    source = {"proto": layer(), "bytes": path.read_bytes(), "path": path, "text": str(path)}[form]
    check_layer(vitrail.compile(source)(**layer_inputs(3)), layer_inputs(3))


def test_takes_inputs_by_position_by_name_and_in_a_dict():
    program, inputs = vitrail.compile(layer()), layer_inputs(5)
    x, skip = inputs.values()
    for outputs in (program(x, skip), program(x, skip=skip), program(skip=skip, x=x), program(inputs)):
        assert isinstance(outputs, list)
        check_layer(outputs, inputs)


def test_describes_its_inputs_and_outputs():
    inputs = [port("self", ["n", None, 3]), port("flag", [], TensorProto.BOOL)]
    program = vitrail.compile(model_of([("Relu", ["self"], "y")], inputs, ["y"]))
    assert program.inputs == [("self", "float32", ("n", None, 3)), ("flag", "bool", ())]
    assert program.outputs == [("y", None, None)]
    assert program(self=-np.ones((1, 2, 3), np.float32), flag=np.True_)[0].sum() == 0


def test_a_default_input_may_be_replaced():
    model = layer()
    model.graph.input.append(port("weight", [WIDTH, WIDTH]))
    program, inputs = vitrail.compile(model), layer_inputs(4)
    for _ in range(2):
        check_layer(program(**inputs), inputs)
        check_layer(program(**inputs, weight=2 * WEIGHT), inputs, 2 * WEIGHT)
    assert program.compilations == 2


@pytest.mark.parametrize("width", [WIDTH, 2048])
def test_is_unharmed_when_its_file_is_overwritten(width, tmp_path):
    weight = np.random.default_rng(1).standard_normal((width, width), np.float32)
    onnx.save(layer(weight=weight), tmp_path / "model.onnx")
    program = vitrail.compile(tmp_path / "model.onnx")
    onnx.save(layer(weight=-WEIGHT), tmp_path / "model.onnx")
    check_layer(program(layer_inputs(2, width)), layer_inputs(2, width), weight)


def test_bf16_rounds_the_operands_of_products():
    inputs = layer_inputs(16)
    product = vitrail.compile(layer(), precision="bf16")(inputs)[0]
    assert product.dtype == np.float32
    assert 1e-4 < np.linalg.norm(product - inputs["x"] @ WEIGHT) / np.linalg.norm(product) < 1e-2


def test_explains_at_the_sizes_that_it_is_given():
    program = vitrail.compile(layer(), threads=3)
    text = program.explain(sizes={"rows": 7})
    assert f"Output: sum f32[7, {WIDTH}]" in text
    assert "on 3 workers" in text
    assert "measured" not in text
    text = program.explain({"x": layer_inputs(9)["x"]}, measure=True)
    assert f"Input: skip f32[9, {WIDTH}]" in text
    assert "ms measured" in text


class TestCompilations:
    def test_a_static_model_compiles_at_once_and_never_again(self):
        program = vitrail.compile(layer(rows=3))
        assert program.compilations == 1
        check_layer(program(layer_inputs(3)), layer_inputs(3))
        assert program.compilations == 1

    def test_the_first_sizes_get_exact_code_and_the_second_general_code(self):
        program = vitrail.compile(layer())
        counts = [program.compilations]
        for rows in (20, 20, 30, 25, 20, 40):
            check_layer(program(layer_inputs(rows)), layer_inputs(rows))
            counts.append(program.compilations)
        assert counts == [0, 1, 1, 2, 2, 2, 2]

    @pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
    def test_every_size_takes_at_most_three(self, order):
        sizes = {"rising": range(1, 513), "falling": range(512, 0, -1)}.get(order)
        program = vitrail.compile(layer())
        for rows in sizes or np.random.default_rng(0).permutation(512) + 1:
            check_layer(program(layer_inputs(rows)), layer_inputs(rows))
        assert program.compilations <= 3

    def test_a_shape_that_is_an_input_gets_code_for_each_value(self):
        inputs = [port("x", [12]), port("shape", [2], TensorProto.INT64)]
        program = vitrail.compile(model_of([("Reshape", ["x", "shape"], "y")], inputs, ["y"]))
        x, shape = np.arange(12, dtype=np.float32), np.zeros(2, np.int64)
        for shape[:] in [(3, 4), (2, 6), (3, 4), (12, 1), (2, 6)]:
            np.testing.assert_array_equal(program(x, shape)[0], x.reshape(shape), strict=True)
        assert program.compilations == 3

    def test_exact_code_for_large_weights_gives_way_to_general_code(self):
        weight = np.random.default_rng(1).standard_normal((4096, 4096), np.float32)
        program = vitrail.compile(layer(weight=weight))
        exact = program.explain(sizes={"rows": 32})
        check_layer(program(layer_inputs(40, 4096)), layer_inputs(40, 4096), weight)
        assert program.explain(sizes={"rows": 32}) != exact
        assert program.compilations == 2


class TestErrors:
    x = np.zeros((2, WIDTH), np.float32)

    @pytest.mark.parametrize("rows", [2, "rows"])
    @pytest.mark.parametrize(
        ("positional", "named", "words"),
        [
            ([x], {}, r'"skip" is missing: the model takes "x" f32\['),
            ([x, x, x], {}, "too many inputs: got 3"),
            ([x], {"skp": x}, "no input \"skp\".*did you mean 'skip'"),
            ([x, x], {"x": x}, '"x" is given twice'),
            ([x, x.astype(np.float64)], {}, '"skip".*f32.*f64'),
            ([x, x[:, :5]], {}, '"skip".*5'),
            ([x, x[0]], {}, '"skip"'),
            ([x, x[:1]], {}, '"skip"'),
            ([x, x.tolist()], {}, '"skip" must be a NumPy or DLPack array.*list'),
            ([x, None], {}, '"skip" must be a NumPy or DLPack array.*None'),
            ([x, x.astype(np.complex64)], {}, '"skip".*complex64'),
            ([x, x.astype(object)], {}, '"skip".*object'),
        ],
    )
    def test_a_wrong_call_names_the_input_and_leaves_the_program_usable(self, rows, positional, named, words):
        program = vitrail.compile(layer(rows))
        for _ in range(2):
            with pytest.raises(vitrail.UserError, match=words):
                program(*positional, **named)
            check_layer(program(layer_inputs(2)), layer_inputs(2))
        assert program.compilations == 1

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({"precision": "fp8"}, "precision must be fp32 or bf16"),
            ({"device": "cuda"}, "device must be cpu"),
            ({"threads": 0}, "threads must be"),
            ({"hardware": "abacus"}, "abacus"),
            ({"seed": -1}, "seed"),
        ],
    )
    def test_a_wrong_option_is_named(self, options, words):
        with pytest.raises(vitrail.UserError, match=words):
            vitrail.compile(layer(), **options)

    def test_what_is_no_model_is_refused(self, tmp_path):
        with pytest.raises(vitrail.UserError, match=r"absent\.onnx"):
            vitrail.compile(tmp_path / "absent.onnx")
        with pytest.raises(vitrail.UserError):
            vitrail.compile(layer().SerializeToString()[:-9])
        with pytest.raises(TypeError, match="not int"):
            vitrail.compile(3)

    def test_a_name_that_is_not_utf8_still_works(self):
        contents = layer().SerializeToString().replace(b"skip", b"sk\xffp")
        program, (x, skip) = vitrail.compile(contents), layer_inputs(2).values()
        check_layer(program({"x": x, program.inputs[1].name: skip}), layer_inputs(2))
        with pytest.raises(vitrail.UserError, match="is missing"):
            program(x)


class TestBackend:
    def test_runs_a_model_on_a_list_or_a_dict(self):
        inputs = layer_inputs(3)
        check_layer(onnx_backend.prepare(layer(), "CPU", rtol=1e-3).run(list(inputs.values())), inputs)
        outputs = onnx_backend.run_model(layer(), inputs, threads=1)
        check_layer([outputs["product"], outputs[1]], inputs)

    def test_runs_a_node(self):
        x = np.arange(6, dtype=np.int32).reshape(2, 3)
        (square,) = onnx_backend.run_node(
            helper.make_node("Mul", ["x", "x"], ["y"]), [x, x], opset_version=14
        )
        np.testing.assert_array_equal(square, x * x, strict=True)

    def test_knows_what_it_supports(self):
        assert onnx_backend.supports_device("CPU")
        assert not onnx_backend.supports_device("CUDA:0")
        assert onnx_backend.is_compatible(layer())
        assert not onnx_backend.is_compatible(layer(), "CUDA")
        assert not onnx_backend.is_compatible(model_of([("Unheard", ["x"], "y")], [port("x", [1])], ["y"]))
