#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "support/host_tensor.h"

// Arrays between Python and the library. Call these with the GIL. A tensor that views a Python object takes
// the GIL when its last copy dies, so let that happen outside the library's calls.

namespace vitrail {

/// Takes a NumPy array, or anything with the buffer protocol or DLPack. The result views the array and keeps
/// it alive, unless the array is strided, misaligned or byte-swapped: then it is a copy. The array may be
/// read-only. Anything else is rejected, as the input `name`.
HostTensor to_tensor(nanobind::handle array, std::string_view name);

/// The same for an array that will be written. Rejects one that is read-only or would be copied.
HostTensor to_writable_tensor(nanobind::handle array, std::string_view name);

/// A NumPy array that shares the tensor's memory. For bf16 it needs ml_dtypes, and without that is
/// `to_dlpack`.
nanobind::object to_numpy(HostTensor tensor);

/// An object that shares the tensor's memory, for any library's `from_dlpack`.
nanobind::object to_dlpack(HostTensor tensor);

}  // namespace vitrail
