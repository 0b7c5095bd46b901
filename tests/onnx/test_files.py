"""The ways in which a model's file may hold its graph and its tensors."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import assert_agrees_with_peer, assert_close, ints, normal, parse

import vitrail

WEIGHT = normal(4, 3)
X = normal(2, 4)
PRODUCT = "(float[2, 4] x) => (float[2, 3] y) { y = MatMul(x, w) }"


def save_with_external_weight(path, location, **entries):
    """Writes the model alone."""
    model = parse(PRODUCT)
    weight = model.graph.initializer.add(
        name="w", data_type=TensorProto.FLOAT, dims=WEIGHT.shape, data_location=TensorProto.EXTERNAL
    )
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize("offset", [0, 3, 20_000_000, 20_000_001])
def test_external_data_at_any_offset(tmp_path, offset):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(bytes(offset) + WEIGHT.tobytes())
    path = save_with_external_weight(
        tmp_path / "model.onnx", "data/w.bin", offset=offset, length=WEIGHT.nbytes
    )
    assert_close(vitrail.compile(path)(X), [X @ WEIGHT])


def test_a_model_and_its_data_may_be_links_into_one_folder(tmp_path):
    save_with_external_weight(tmp_path / "blobs/1", "model.data")
    (tmp_path / "blobs/2").write_bytes(WEIGHT.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/model.data").symlink_to("../blobs/2")
    assert_close(vitrail.compile(tmp_path / "snapshot/model.onnx")(X), [X @ WEIGHT])


@pytest.mark.parametrize("location", ["../model2/w.bin", "{root}/model2/w.bin", "link.bin", "door/w.bin"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    path = save_with_external_weight(tmp_path / "model/model.onnx", location.format(root=tmp_path))
    (tmp_path / "model2").mkdir()
    (tmp_path / "model2/w.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "model/link.bin").symlink_to("../model2/w.bin")
    (tmp_path / "model/door").symlink_to("../model2")
    with pytest.raises(vitrail.UserError, match=r'tensor "w": external data .* outside the model\'s folder'):
        vitrail.compile(path)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "missing.bin"}, "missing.bin: No such file"),
        ({"location": "."}, "not a regular file"),
        ({"offset": 4}, "too few"),
        ({"offset": 2**63 - 1}, "too few"),
        ({"offset": -4}, 'offset "-4"'),
        ({"length": "many"}, 'length "many"'),
        ({"length": 8}, "it has 8 bytes"),
    ],
)
def test_wrong_external_data_is_named(tmp_path, entries, cause):
    (tmp_path / "w.bin").write_bytes(WEIGHT.tobytes())
    path = save_with_external_weight(tmp_path / "model.onnx", **{"location": "w.bin"} | entries)
    with pytest.raises(vitrail.UserError, match=f'tensor "w": .*{cause}'):
        vitrail.compile(path)


def test_bytes_alone_cannot_have_external_data(tmp_path):
    with pytest.raises(vitrail.UserError, match="needs the model's folder"):
        vitrail.compile(save_with_external_weight(tmp_path / "model.onnx", "w.bin").read_bytes())


def test_a_program_outlives_its_file(tmp_path):
    table = normal(1_100_000, 4)
    onnx.save(
        parse("(int64[n] x) => (float[n, 4] y) { y = Gather(table, x) }", table=table),
        tmp_path / "model.onnx",
    )
    program = vitrail.compile(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_bytes(b"")
    assert_close(program(ints(-1, 5)), [table[[-1, 5]]])


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "float16",
        "float32",
        "float64",
    ],
)
def test_each_element_type_in_each_encoding(name, raw):
    dtype = np.dtype(name)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo("u1" if name == "bool" else dtype)
    values = np.array([limits.min, 0, 1, limits.max], dtype)
    code = helper.np_dtype_to_tensor_dtype(dtype)
    weight = helper.make_tensor("w", code, [4], values.tobytes() if raw else values.tolist(), raw)
    graph = helper.make_graph([], "graph", [], [helper.make_tensor_value_info("w", code, [4])], [weight])
    np.testing.assert_array_equal(vitrail.compile(helper.make_model(graph))()[0], values, strict=True)


@pytest.mark.parametrize("indices", [ints(1, 11), ints([0, 1], [3, 2])])
def test_sparse_initializers(indices):
    model = parse(PRODUCT)
    values = numpy_helper.from_array(np.float32([2, -3]), "w")
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [4, 3])
    )
    assert_agrees_with_peer(model, {"x": X})


def test_an_initializer_that_is_also_an_input_is_its_default():
    model = parse("(float[2, 4] x, float[4, 3] w) => (float[2, 3] y) { y = MatMul(x, w) }", w=WEIGHT)
    assert_agrees_with_peer(model, {"x": X}, {"x": X, "w": -WEIGHT}, {"x": -X})


def test_nodes_may_come_in_any_order_and_outputs_may_repeat():
    model = parse(
        "(float[2, 4] x) => (float[2, 4] y, float[2, 4] x, float[2, 4] y)"
        "{ y = Add(b, a) \n b = Exp(a) \n a = Neg(x) }"
    )
    model.ir_version = 99
    assert_close(vitrail.compile(model)(X), [np.exp(-X) - X, X, np.exp(-X) - X])


def test_functions_nest_and_take_attributes_and_overloads():
    model = parse("""(float[2, 4] x) => (float[2, 4] given, float[2, 4] defaulted, float[2, 4] other) {
        given = local.Twice<steep = 0.25>(x)
        defaulted = local.Twice(x)
        other = local.Leak:mirrored(x)
    }
    <domain: "local", opset_import: ["": 18, "local": 1]>
    Twice <steep: float = 0.5> (x) => (y) { t = local.Leak<slope: float = @steep>(x) \n y = local.Leak(t) }
    <domain: "local", opset_import: ["": 18]>
    Leak <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }
    <domain: "local", overload: "mirrored", opset_import: ["": 18]>
    Leak (x) => (y) { y = Neg(x) }""")
    assert_close(
        vitrail.compile(model)(X), [np.where(X > 0, X, X * 0.0025), np.where(X > 0, X, X * 0.005), -X], 1e-6
    )
