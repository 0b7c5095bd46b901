#pragma once

#include "storage/files.h"
#include "support/host_tensor.h"

// NumPy's file format for one array. Two raw bytes to an element mean bf16, which ml_dtypes saves that way.

namespace vitrail {

/// Reads versions 1 to 3, in either byte order, and in C or Fortran order. Rejects any other file in its
/// name.
HostTensor read_npy(const Path& path);

/// Atomic, as `replace_file` is.
void write_npy(const Path& path, const HostTensor& tensor);

}  // namespace vitrail
