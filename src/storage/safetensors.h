#pragma once

#include "storage/files.h"
#include "support/host_tensor.h"

namespace vitrail {

/// Atomic, as `replace_file` is, and with no copy of the tensors. Equal tensors give equal bytes. Returns the
/// file's digest.
Digest write_safetensors(const Path& path, const NamedTensors& tensors);

/// Reads every tensor into memory of its own. Rejects a malformed or truncated file, before allocating, and
/// an element type that DType lacks.
NamedTensors read_safetensors(const Path& path);

}  // namespace vitrail
