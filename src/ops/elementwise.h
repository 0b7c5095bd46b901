#pragma once

#include "graph/tensor.h"

namespace vitrail {

using Scalars = std::vector<Scalar>;

/// Applies a function to the elements of tensors that broadcast as in NumPy. Its gradient rule is derived
/// from it.
Tensor elementwise(const Tensors& operands, const std::function<Scalar(const Scalars&)>& function);
Tensor elementwise(const Tensor& x, const std::function<Scalar(const Scalar&)>& function);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor cast(const Tensor& x, DType type);
/// GELU in its tanh form, as GPT-2 has it.
Tensor gelu(const Tensor& x);
Tensor full(Graph& graph, Shape shape, const Scalar& value);

/// Rejects shapes that do not broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Sums a gradient over the dimensions along which a tensor of `shape` was broadcast.
Tensor sum_to_shape(const Tensor& gradient, const Shape& shape);

}  // namespace vitrail
