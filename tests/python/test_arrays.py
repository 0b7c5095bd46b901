"""Arrays on their way into a program and out of it."""

import ctypes
import gc
import mmap
import sys

import ml_dtypes
import numpy as np
import pytest
import torch
from small_models import identity, model_of, port

import vitrail

TYPES = [np.dtype(name) for name in [*"dfeqihbQIHB?", ml_dtypes.bfloat16]]


def sample(dtype):
    return np.random.default_rng(0).integers(0, 100, (4, 6, 5)).astype(dtype)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_records(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "dense": lambda array: array,
    "read-only": lambda array: np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),
    "fortran": np.asfortranarray,
    "sliced": lambda array: array[1:, ::2, 1:4],
    "reversed": lambda array: array[::-1, :, ::-1],
    "broadcast": lambda array: np.broadcast_to(array[:, :1], array.shape),
    "misaligned": misaligned,
    "in records": in_records,
    "empty": lambda array: array[:, :0],
}


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_type_arrives_in_each_layout(dtype):
    program = vitrail.compile(identity(dtype, ["a", "b", "c"]))
    for name, layout in LAYOUTS.items():
        array = layout(sample(dtype))
        np.testing.assert_array_equal(program(array)[0], array, name, strict=True)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_big_endian_arrays_are_turned(dtype):
    swapped = sample(">" + dtype)
    (result,) = vitrail.compile(identity(dtype, swapped.shape))(swapped)
    np.testing.assert_array_equal(result, sample(dtype), strict=True)
    np.testing.assert_array_equal(swapped, sample(dtype))


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_type_arrives_through_dlpack(dtype):
    tensor = torch.from_numpy(sample("i8")).to(getattr(torch, dtype.name))
    program = vitrail.compile(identity(dtype, ["a", "b", "c"]))
    np.testing.assert_array_equal(program(tensor)[0], sample(dtype), strict=True)
    np.testing.assert_array_equal(program(tensor[1:].transpose(0, 2))[0], sample(dtype)[1:].T, strict=True)


def test_takes_a_numpy_scalar_and_a_ctypes_array():
    assert vitrail.compile(identity("f4", []))(np.float32(2.5))[0] == 2.5
    matrix = (ctypes.c_float * 2 * 2)((1, 2), (3, 4))
    assert vitrail.compile(identity("f4", [2, 2]))(matrix)[0].tolist() == [[1, 2], [3, 4]]


def test_without_ml_dtypes_bfloat16_leaves_through_dlpack(monkeypatch):
    program = vitrail.compile(identity(ml_dtypes.bfloat16, [3]))
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    tensor = torch.tensor([1.5, -2, 3], dtype=torch.bfloat16)
    assert torch.equal(torch.from_dlpack(program(tensor)[0]), tensor)


def test_a_tensor_may_need_a_gradient_but_must_have_data():
    program = vitrail.compile(identity("f4", [3]))
    assert program(torch.ones(3, requires_grad=True))[0].tolist() == [1, 1, 1]
    with pytest.raises(vitrail.UserError, match=r"in main memory.*on meta"):
        program(torch.ones(3, device="meta"))


def test_a_lazily_negated_tensor_keeps_its_sign():
    assert vitrail.compile(identity("f4", [2]))(torch.tensor([1j, 2j]).conj().imag)[0].tolist() == [-1, -2]


def test_a_dense_input_is_read_where_it_lies():
    """No copy of these 64 GB could be made, and the untouched pages of the mapping cost nothing."""
    count, no_reserve = 2**34, 0x4000  # MAP_NORESERVE
    pages = mmap.mmap(-1, 4 * count, flags=mmap.MAP_PRIVATE | no_reserve)
    x = np.frombuffer(pages, np.float32)
    x[-1] = 7
    model = model_of([("Gather", ["x", "at"], "y")], [port("x", [count])], ["y"], at=np.array([count - 1]))
    program = vitrail.compile(model)
    assert program(x)[0] == program(torch.from_numpy(x))[0] == 7


def test_outputs_are_their_own_writable_and_outlive_the_program():
    program = vitrail.compile(identity("f4", [100_000]))
    x = np.zeros(100_000, np.float32)
    references = sys.getrefcount(x)
    kept = []
    for value in range(6):
        x[:] = value
        kept.append(program(x)[0][10:])
        program(x)
    del program
    gc.collect()
    assert sys.getrefcount(x) == references
    assert [set(output) for output in kept] == [{value} for value in range(6)]
    assert all(output.flags.writeable for output in kept)
