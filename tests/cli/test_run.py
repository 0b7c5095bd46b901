"""`vitrail run` and `vitrail explain` on ONNX models, with NumPy as the oracle for .npy files."""

import io
import pickle

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.lib import format as npy
from small_models import WIDTH, check_layer, identity, layer, layer_inputs, model_of, port
from vitrail_cli import refusal, report, vitrail


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(layer(), "layer.onnx")
    for name, array in layer_inputs(3).items():
        np.save(name, array)


def saved(array, save=np.save):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "flags",
    [
        ["--input", "skip=skip.npy", "x=x.npy"],
        ["--input", "x=x.npy", "--input", "skip=skip.npy", "--threads", 3],
        ["--input", "x.npy", "skip.npy"],
    ],
)
def test_writes_one_file_for_each_output(flags, tmp_path):
    text = vitrail("run", "layer.onnx", *flags, "--out", "new/results").stdout
    assert f"new/results/sum.npy: sum f32[3, {WIDTH}]" in text
    assert {path.name for path in (tmp_path / "new/results").iterdir()} == {"product.npy", "sum.npy"}
    check_layer([np.load(f"new/results/{name}.npy") for name in ("product", "sum")], layer_inputs(3))


def test_reports_in_json_and_takes_a_precision():
    result = report(
        "run", "layer.onnx", "--input", "x.npy", "skip.npy", "--out", "out", "--precision", "bf16"
    )
    assert result["outputs"][1] == {
        "name": "sum",
        "file": "out/sum.npy",
        "dtype": "float32",
        "shape": [3, WIDTH],
    }
    with pytest.raises(AssertionError):
        check_layer([np.load(output["file"]) for output in result["outputs"]], layer_inputs(3))


def test_no_output_escapes_the_folder_or_takes_anothers_file(tmp_path):
    names = ["../up", str(tmp_path / "absolute"), "a/b", "a_b", "A_B", "..", "é" * 300, "é" * 301, "x\n:0"]
    constants = {f"c{i}": np.float32([i]) for i in range(len(names))}
    nodes = [("Identity", [constant], name) for constant, name in zip(constants, names, strict=True)]
    onnx.save(model_of(nodes, [], names, **constants), "names.onnx")
    before = set(tmp_path.iterdir())
    outputs = report("run", "names.onnx", "--out", "out")["outputs"]
    assert [np.load(output["file"]).item() for output in outputs] == list(range(len(names)))
    assert outputs[3]["file"] == "out/a_b.npy"
    assert len({path.name.lower() for path in (tmp_path / "out").iterdir()}) == len(names)
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}


def test_a_name_and_a_path_may_hold_an_equals_sign():
    onnx.save(model_of([("Neg", ["a=b"], "y")], [port("a=b", [])], ["y"]), "neg.onnx")
    np.save("c=d.npy", np.float32(2))
    for value in ("a=b=c=d.npy", "c=d.npy"):
        vitrail("run", "neg.onnx", "--input", value, "--out", ".")
        assert np.load("y.npy") == -2


def through_identity(dtype, shape, contents, tmp_path):
    onnx.save(identity(dtype, shape), "identity.onnx")
    (tmp_path / "in.npy").write_bytes(contents)
    vitrail("run", "identity.onnx", "--input", "in.npy", "--out", ".")
    return np.load("y.npy")


@pytest.mark.parametrize("dtype", [*"dfeqihbQIHB?", ml_dtypes.bfloat16])
def test_each_element_type_goes_through(dtype, tmp_path):
    array = np.arange(5).astype(dtype)
    result = through_identity(dtype, [5], saved(array), tmp_path)
    assert result.dtype == np.load("in.npy").dtype
    assert result.tobytes() == array.tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(("dtype", "order"), [("<f4", "F"), (">f4", "C"), (">f4", "F")])
def test_reads_each_version_and_order(version, dtype, order, tmp_path):
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    contents = saved(array.astype(dtype, order), lambda stream, x: npy.write_array(stream, x, version))
    np.testing.assert_array_equal(through_identity("f4", array.shape, contents, tmp_path), array, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_arrays_go_through(shape, tmp_path):
    array = np.ones(shape, np.float32)
    np.testing.assert_array_equal(through_identity("f4", shape, saved(array), tmp_path), array, strict=True)


GOOD = saved(np.zeros((3, WIDTH), np.float32))
BAD_FILES = {
    "not a .npy file": b"1,2,3\n",
    "zip archive": saved(np.zeros(3), np.savez),
    "is a pickle": pickle.dumps(np.zeros(3)),
    "pickled Python objects": saved(np.array([{}])),
    "records": saved(np.zeros(3, [("a", "f4")])),
    "element type '<c8'": saved(np.zeros(3, np.complex64)),
    "cut short in its header": GOOD[:40],
    "cut short: the elements take": GOOD[:-1],
    "follow the array": GOOD + GOOD,
    "version 9": GOOD[:6] + b"\x09" + GOOD[7:],
    "header is damaged": GOOD.replace(b"shape", b"shope"),
    "no tensor can have the shape": GOOD.replace(b"24), }" + b" " * 17, b"4611686018427387904), }"),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_array_file_is_refused_with_its_cause(words, tmp_path):
    (tmp_path / "bad.npy").write_bytes(BAD_FILES[words])
    line = refusal("run", "layer.onnx", "--input", "bad.npy", "skip.npy", "--out", "out")
    assert "bad.npy" in line
    assert words in line


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run --out out", "MODEL is required"),
        ("run layer.onnx --input x.npy skip.npy", "--out is required"),
        ("run layer.onnx --input x.npy skip.npy --out x.npy/out", "x.npy is a file"),
        ("run layer.onnx --input x=x.npy --out out", '"skip" is missing'),
        ("run layer.onnx --input x.npy skp=skip.npy --out out", "did you mean 'skip'"),
        ("run layer.onnx --input x=absent.npy --out out", "absent.npy"),
        ("run layer.onnx --input x.npy skip.npy --out out --hardware abacus", "abacus"),
        ("run layer.onnx --input x.npy skip.npy --out out --device cuda", "must be cpu"),
        ("run x.npy --out out", "x.npy"),
        ("explain absent.onnx", "absent.onnx"),
        ("explain layer.onnx --size columns=3", 'no input has a dimension "columns"'),
        ("explain layer.onnx --size rows", "NAME=N"),
        ("explain layer.onnx --size rows=-1", "cannot have the size -1"),
        ("explain layer.onnx --size rows=4611686018427387904", "no tensor can have the shape"),
        ("explain layer.onnx --layers 2", "for an ONNX model: unknown setting '--layers'"),
    ],
)
def test_a_bad_command_is_refused_and_writes_nothing(arguments, words, tmp_path):
    assert words in refusal(*arguments.split())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "rows"), [([], 1), (["--size", "rows=40"], 40), (["--input", "x=x.npy"], 3)]
)
def test_explains_a_model_at_the_sizes_that_it_is_given(flags, rows):
    text = vitrail("explain", "layer.onnx", *flags).stdout
    assert f"Input: skip f32[{rows}, {WIDTH}]" in text
    assert "Schedule:" in text


def test_explain_measures_and_reports_in_json_and_html(tmp_path):
    result = report("explain", "layer.onnx", "--html", "page.html", "--precision", "bf16")
    assert "ms measured" in result["text"]
    assert result["memory_bytes"] > 0
    assert "layer.onnx" in (tmp_path / "page.html").read_text()
