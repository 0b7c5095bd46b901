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
  /// Keys count from 0. ATen has 0 here. By default, the last query has the last key's position.
  std::optional<Index> first_query_position;
  int64_t depth_block = 0;  ///< As `AnalogBlocks::of_attention`.
};

/// Each operand and the result is [batch, position, head, feature]. Query heads may be a multiple of the key
/// and value heads. A query that sees no key gives zeros. The result has the queries' type.
/// `mask`, if present, broadcasts to [batch, query head, query, key]. Booleans are true where a key is seen,
/// and floats are added to the scores, after `AttentionSettings::score`. It has no gradient.
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionSettings& settings = {}, const Tensor& mask = {});

struct Attended {
  Tensor output;
  /// The log of each softmax's sum, as [batch, query head, query], in f32 or f64. It is 0 if no key is seen.
  Tensor log_sums;
};

Attended attention_with_log_sums(const Tensor& queries, const Tensor& keys, const Tensor& values,
                                 const AttentionSettings& settings = {}, const Tensor& mask = {});

struct AttentionGradients {
  Tensor queries;
  Tensor keys;
  Tensor values;
};

/// `gradient` is that of `forward.output`. Each result has its operand's type.
AttentionGradients attention_gradients(const Tensor& gradient, const Tensor& queries, const Tensor& keys,
                                       const Tensor& values, const Attended& forward,
                                       const AttentionSettings& settings = {}, const Tensor& mask = {});

}  // namespace vitrail
