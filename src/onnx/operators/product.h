#pragma once

#include "onnx/call.h"

namespace vitrail::onnx {

/// NumPy's matrix product, in the type of its sums.
Tensor multiply(const Call& call, const Tensor& left, const Tensor& right);

/// The convolution that the node's attributes describe, in the type of its sums. `bias` may be absent.
Tensor convolve(const Call& call, const Tensor& x, const Tensor& filters, const Tensor& bias);

}  // namespace vitrail::onnx
