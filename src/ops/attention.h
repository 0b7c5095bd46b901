#pragma once

#include <optional>

#include "graph/tensor.h"

namespace vitrail {

/// The f32 arguments of `AttentionSettings::score`.
struct ScoreArguments {
  Scalar score = Scalar::argument(0, DType::f32);  ///< Already scaled.
  Scalar head = Scalar::argument(1, DType::f32);
  Scalar distance = Scalar::argument(2, DType::f32);  ///< The query's position less the key's.
};

struct AttentionSettings {
  bool causal = false;
  int64_t window = 0;           ///< If positive, a query sees no key that is this far behind it or further.
  std::optional<double> scale;  ///< By default, one over the root of the head size.
  /// Changes each score before the softmax, as ALiBi and soft-capping do. Written with `ScoreArguments`.
  std::optional<Scalar> score;
  DType product_type = DType::f32;  ///< As for `matmul`.
};

/// Each operand and the result is [batch, position, head, feature]. Query heads may be a multiple of the key
/// and value heads. The last query has the last key's position. A query that sees no key gives zeros.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 AttentionSettings settings = {});

}  // namespace vitrail
