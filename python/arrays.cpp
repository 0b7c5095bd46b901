#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <bit>

#include "support/error.h"
#include "support/numpy_types.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

using Code = nb::dlpack::dtype_code;

/// An array as its owner holds it.
struct Foreign {
  std::optional<DType> type;
  std::vector<int64_t> shape;
  std::vector<int64_t> byte_strides;
  std::shared_ptr<std::byte> first;
  bool is_swapped = false;

  bool is_dense() const {
    if (std::ranges::count(shape, 0) != 0) return true;
    int64_t stride = size_of(*type);
    if (is_swapped || reinterpret_cast<std::uintptr_t>(first.get()) % stride != 0) return false;
    for (std::size_t dim = shape.size(); dim-- > 0; stride *= shape[dim]) {
      if (shape[dim] != 1 && byte_strides[dim] != stride) return false;
    }
    return true;
  }
};

nb::dlpack::dtype dlpack_type(DType type) {
  const char kind = numpy_type(type).kind;
  const Code code = kind == 'f'   ? Code::Float
                    : kind == 'i' ? Code::Int
                    : kind == 'u' ? Code::UInt
                    : kind == 'b' ? Code::Bool
                                  : Code::Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

/// NumPy's kind for a format of the struct module, less its byte order.
char kind_of_format(std::string_view format) {
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  if (is_one_of("efd")) return 'f';
  if (is_one_of("bhilqn")) return 'i';
  if (is_one_of("BHILQN")) return 'u';
  return is_one_of("?") ? 'b' : '\0';
}

struct Buffer : Py_buffer {
  Buffer() : Py_buffer{} {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (obj == nullptr || !nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(this);
  }
};

std::optional<Foreign> from_buffer(nb::handle array, bool writable) {
  if (PyObject_CheckBuffer(array.ptr()) == 0) return std::nullopt;
  const auto view = std::make_shared<Buffer>();
  if (PyObject_GetBuffer(array.ptr(), view.get(), writable ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  static_assert(std::endian::native == std::endian::little);
  std::string_view format = view->format != nullptr ? view->format : "B";
  const bool is_swapped = format.starts_with('>') || format.starts_with('!');
  format.remove_prefix(format.find_first_of("@=<>!") == 0 ? 1 : 0);
  Foreign found{from_numpy_kind(kind_of_format(format), view->itemsize),
                {view->shape, view->shape + view->ndim},
                std::vector<int64_t>(view->ndim),
                {view, static_cast<std::byte*>(view->buf)},
                is_swapped};
  // Some exporters, such as ctypes, leave out the strides of a dense array.
  for (int64_t dim = view->ndim, dense = view->itemsize; dim-- > 0; dense *= view->shape[dim])
    found.byte_strides[dim] = view->strides != nullptr ? view->strides[dim] : dense;
  return found;
}

template <class Array>
std::optional<Foreign> from_dlpack(nb::handle array) {
  // PyTorch negates some views lazily, and exports them without their sign.
  if (nb::hasattr(array, "is_neg") && array.attr("is_neg")().is(Py_True))
    return Array::ReadOnly ? from_dlpack<Array>(array.attr("resolve_neg")()) : std::nullopt;
  const auto owner = std::make_shared<Array>();
  if (array.is_none() || !nb::try_cast(array, *owner, false)) return std::nullopt;
  Foreign found{.shape = {owner->shape_ptr(), owner->shape_ptr() + owner->ndim()},
                .first = {owner, const_cast<std::byte*>(static_cast<const std::byte*>(owner->data()))}};
  for (std::size_t dim = 0; dim < owner->ndim(); ++dim)
    found.byte_strides.push_back(owner->stride(dim) * static_cast<int64_t>(owner->itemsize()));
  for (const NumpyType& entry : numpy_types) {
    if (dlpack_type(entry.type) == owner->dtype()) found.type = entry.type;
  }
  return found;
}

std::string text_of(nb::handle object) { return nb::cast<std::string>(nb::str(object)); }

/// NumPy exports these by neither protocol.
std::optional<Foreign> from_numpy_bfloat16(nb::handle array, bool writable) {
  const nb::object type = nb::getattr(array, "dtype", nb::none());
  if (text_of(nb::getattr(type, "name", nb::none())) != "bfloat16" ||
      !nb::hasattr(array, "__array_interface__"))
    return std::nullopt;
  std::optional<Foreign> found =
      from_buffer(array.attr("view")(text_of(type.attr("byteorder")) + "u2"), writable);
  if (found) found->type = DType::bf16;
  return found;
}

[[noreturn]] void reject_array(nb::handle array, std::string_view name, bool writable) {
  std::string found = nb::inst_name(array).c_str();
  if (nb::hasattr(array, "dtype")) found += " of " + text_of(array.attr("dtype"));
  if (nb::hasattr(array, "device")) found += " on " + text_of(array.attr("device"));
  reject(
      "\"{}\" must be a {}NumPy or DLPack array in main memory, of booleans, integers or 16- to 64-bit "
      "floats, and is {}",
      name, writable ? "writable " : "", found);
}

Foreign inspect(nb::handle array, std::string_view name, bool writable) {
  std::optional<Foreign> found = from_buffer(array, writable);
  if (!found) {
    found = writable ? from_dlpack<nb::ndarray<nb::device::cpu>>(array)
                     : from_dlpack<nb::ndarray<nb::ro, nb::device::cpu>>(array);
  }
  if (!found) found = from_numpy_bfloat16(array, writable);
  if (!found || !found->type) reject_array(array, name, writable);
  return std::move(*found);
}

template <class Framework>
nb::object share(HostTensor tensor, DType type) {
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  std::byte* const data = tensor.data();
  const nb::capsule owner(new HostTensor(std::move(tensor)),
                          [](void* owned) noexcept { delete static_cast<HostTensor*>(owned); });
  return nb::ndarray<Framework, nb::device::cpu>(data, shape.size(), shape.data(), owner, nullptr,
                                                 dlpack_type(type))
      .cast();
}

}  // namespace

HostTensor to_tensor(nb::handle array, std::string_view name) {
  Foreign found = inspect(array, name, false);
  if (found.is_dense()) return {*found.type, std::move(found.shape), std::move(found.first)};
  const nb::gil_scoped_release released;
  HostTensor copy = HostTensor::copy_of(*found.type, found.shape, found.first.get(), found.byte_strides);
  if (found.is_swapped) swap_bytes(copy);
  return copy;
}

HostTensor to_writable_tensor(nb::handle array, std::string_view name) {
  Foreign found = inspect(array, name, true);
  if (!found.is_dense()) reject("\"{}\" is written to, so it must be contiguous and aligned", name);
  return {*found.type, std::move(found.shape), std::move(found.first)};
}

nb::object to_numpy(HostTensor tensor) {
  const DType type = tensor.type();
  if (type != DType::bf16) return share<nb::numpy>(std::move(tensor), type);
  nb::object bfloat16;
  try {
    bfloat16 = nb::module_::import_("ml_dtypes").attr("bfloat16");
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    return to_dlpack(std::move(tensor));
  }
  return share<nb::numpy>(std::move(tensor), DType::u16).attr("view")(bfloat16);
}

nb::object to_dlpack(HostTensor tensor) {
  const DType type = tensor.type();
  return share<nb::array_api>(std::move(tensor), type);
}

}  // namespace vitrail
