#pragma once

#include "onnx/external_data.h"
#include "support/host_tensor.h"

namespace vitrail::onnx {

/// The element type with one of ONNX's numbers, if it is supported.
std::optional<DType> element_type(int64_t code);
/// ONNX's name for any of its numbers.
std::string element_type_name(int64_t code);

/// A tensor in a file.
struct StoredTensor {
  std::string name;
  int64_t code = 0;  ///< Of its element type.
  std::vector<int64_t> shape;
  Bytes bytes;  ///< Dense, row-major and of the right size, if the type is supported.

  /// Shares the bytes if they are aligned, and copies them otherwise. The type is supported.
  HostTensor load() const;
};

/// These read a TensorProto and a SparseTensorProto. The result keeps nothing of the message.
StoredTensor parse_tensor(std::string_view message, ExternalData& external);
StoredTensor parse_sparse_tensor(std::string_view message, ExternalData& external);

}  // namespace vitrail::onnx
