#pragma once

#include "ops/contraction.h"

namespace vitrail {

struct MatmulSettings {
  bool transpose_left = false;
  bool transpose_right = false;
  ProductRole role = ProductRole::forward;
  /// If bf16, operands are rounded to it, and so is the result unless it is a weight's gradient.
  DType product_type = DType::f32;
  bool stationary_left =
      false;                   ///< The left operand is the weight of `Factors`, and the right one the input.
  bool has_parameter = false;  ///< As in `ProductKind`.
};

/// Multiplies the last two dimensions and broadcasts the others. As in NumPy, a vector is a row on the left
/// or a column on the right, and the result lacks that dimension. A `bias`, if present, is added along the
/// last dimension. The result has the type of the sums: f32 for narrower floats, i32 for narrower integers.
Tensor matmul(const Tensor& left, const Tensor& right, MatmulSettings settings = {}, const Tensor& bias = {});

/// `x` times `weight`, which is [inputs, outputs], plus `bias`. Leading dimensions of `x` become one.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

}  // namespace vitrail
