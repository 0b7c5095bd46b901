#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Appends the backward pass, and returns the f32 gradient of the sum of `loss` by each tensor of
/// `variables`. Every node between them is a composite. A gradient's nodes take the label of the node that
/// they serve.
Tensors gradients(const Tensor& loss, const Tensors& variables);

}  // namespace vitrail
