#pragma once

#include "graph/tensor.h"

namespace vitrail {

struct CrossEntropySettings {
  double scale = 1;  ///< Multiplies the summed loss.
  /// The most rows whose logits exist at once. 0 chooses it.
  int64_t chunk_rows = 0;
  DType product_type = DType::f32;  ///< As for `matmul`.
};

/// The summed cross-entropy of the logits `x` times transposed `table`, for `x` [rows, width], `table`
/// [classes, width] and integer `targets` [rows]. Rows with a negative target are left out.
/// The loss and both gradients come from one evaluation of the logits, a chunk of rows at a time.
Tensor linear_cross_entropy(const Tensor& x, const Tensor& table, const Tensor& targets,
                            CrossEntropySettings settings = {});

}  // namespace vitrail
