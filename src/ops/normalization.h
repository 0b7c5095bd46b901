#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Along the last dimension.
Tensor softmax(const Tensor& x);

/// Along the last dimension. The variance is taken about the mean, so data far from zero loses nothing.
Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon);

}  // namespace vitrail
