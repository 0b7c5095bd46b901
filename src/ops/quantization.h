#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Which elements share a scale and a zero point. A scale of one element serves the whole tensor. Otherwise
/// it is a list along `dim`, or, if `block` is positive, it has the data's rank and one entry for each
/// `block` elements along `dim`.
struct Granularity {
  int dim = 1;
  int64_t block = 0;
};

/// `x / scale`, rounded to even, plus `zero_point`, saturated to the integer `type`. `zero_point` has the
/// scale's shape, or is absent.
Tensor quantize(const Tensor& x, const Tensor& scale, const Tensor& zero_point, DType type,
                Granularity granularity = {});

/// `(x - zero_point) * scale`, in the scale's type.
Tensor dequantize(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                  Granularity granularity = {});

struct Quantized {
  Tensor values;
  Tensor scale;
  Tensor zero_point;
};

/// To u8, with one scale and zero point that span zero and all of `x`.
Quantized quantize_dynamically(const Tensor& x);

}  // namespace vitrail
