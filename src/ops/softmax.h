#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Where every element along `dim` is minus infinity, both give NaN.
Tensor softmax(const Tensor& x, int dim = -1);
Tensor log_softmax(const Tensor& x, int dim = -1);

/// As `softmax`, but such elements give zeros, as in attention.
Tensor safe_softmax(const Tensor& x, int dim = -1);

/// `result` is that of the forward operator.
Tensor softmax_gradient(const Tensor& gradient, const Tensor& result, int dim);
Tensor log_softmax_gradient(const Tensor& gradient, const Tensor& result, int dim);

}  // namespace vitrail
