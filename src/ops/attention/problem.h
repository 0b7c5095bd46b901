#pragma once

#include "ops/attention.h"
#include "ops/attention/tokens.h"
#include "ops/contraction.h"

namespace vitrail::attention_parts {

/// What the forward and backward passes share. The first three axes of their score tensors are always
/// the batch, the key head, and the query head within that key head's group.
class Problem {
 public:
  /// The operand at `mask_position`, if there is one, is the mask.
  Problem(const Tensors& operands, std::size_t mask_position, const AttentionSettings& settings);

  /// Reads a tensor that is laid out as the queries are, or as the keys.
  Scalar query_side(const Tensor& x, const Axes& i, const Token& query, const Index& feature) const;
  static Scalar key_side(const Tensor& x, const Axes& i, const Token& key, const Index& feature);

  bool is_analog() const { return settings_.depth_block > 0; }
  Scalar sees(const Token& query, const Token& key) const;
  /// False if their blocks are wholly masked. Stating that lets the compiler skip them.
  Scalar meets(const Token& query, const Token& key) const;

  /// The score before the mask, as a function of the raw product in argument 0.
  Scalar score_function(const Axes& i, const Index& query, const Index& key) const;
  /// The softmax's input, where the query sees the key.
  Scalar score(const Scalar& raw, const Axes& i, const Token& query, const Token& key) const;

  DType factor;  ///< Of the products' operands.
  DType wide;    ///< Of everything else.
  Tensor queries;
  Tensor keys;
  Tensor values;
  Index group;
  Shape heads;

 private:
  Index head(const Axes& i) const { return (i[1] * group) + i[2]; }
  std::vector<Index> visible(const Index& query, const Index& key) const;
  Index distance(const Index& query, const Index& key) const;

  Tensor mask_;
  const AttentionSettings& settings_;
};

ProductKind kind_of(AttentionPart part);

/// Returns the output, and the log of each softmax's sum.
Tensors forward_pass(const Tensors& operands, const AttentionSettings& settings);

/// Takes the queries, keys and values, those two results, the gradient of the first, and any mask.
Tensors backward_pass(const Tensors& operands, const AttentionSettings& settings);

}  // namespace vitrail::attention_parts
