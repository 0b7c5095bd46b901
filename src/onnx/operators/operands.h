#pragma once

#include "onnx/call.h"
#include "onnx/operators/table.h"
#include "ops/movement.h"

// The library wants sizes that agree to have one form. These functions assume that they agree if they do in
// the example, and rewrite them so.

namespace vitrail::onnx {

/// `x` with its shape written as `shape`. Rejects another shape. An absent tensor stays so.
Tensor conform(const Call& call, const Tensor& x, const Shape& shape);
/// The same for one dimension.
Tensor conform(const Call& call, const Tensor& x, int dim, const Index& size);

/// `x` with the example's sizes from dimension `first` on, which may count from the end.
Tensor fixed_from(const Call& call, const Tensor& x, int first);

/// Conforms the operands so that they broadcast, and returns the shape that they give. The last `own`
/// dimensions of each take no part.
Shape broadcast(const Call& call, Tensors& operands, int own = 0);
/// Conforms `x` so that it broadcasts to `shape`. An absent tensor stays so.
Tensor broadcastable(const Call& call, const Tensor& x, const Shape& shape);

/// `elementwise`, cast to `result`. An operand that is one known number becomes a constant of the function.
Tensor map(const Call& call, Tensors operands, DType result,
           const std::function<Scalar(const Scalars&)>& function);
/// The result has the operand's type.
Tensor map(const Call& call, const Tensor& x, const std::function<Scalar(const Scalar&)>& function);

/// Rejects tensors of several types. Absent ones are passed over, but the first is present.
DType common_element(const Tensors& operands);
/// `x` in the type of its arithmetic.
Tensor widened(const Tensor& x);
/// Rejects a tensor that is not of a float type, or has fewer than `least_rank` dimensions.
Tensor floats(const Tensor& x, int least_rank = 0);
/// Rejects more or fewer than one element, and removes the dimensions. An absent tensor stays so.
Tensor as_scalar(const Call& call, const Tensor& x);
/// A new dimension of size 1 at `dim`.
Tensor unsqueezed(const Tensor& x, int dim);

/// ONNX's axis as a position among `rank` dimensions.
int dimension(int64_t axis, int rank);
/// Rejects a repeated one.
std::vector<int> dimensions(const std::vector<int64_t>& axes, int rank);
/// The dimension of `x` that the attribute "axis" names.
int axis_of(const Call& call, const Tensor& x, int64_t fallback);

/// Rejects an attribute below 1.
int64_t positive(const Call& call, std::string_view name, std::optional<int64_t> fallback = {});
/// Rejects a size that `parts` does not divide.
Index divided(const Call& call, const Index& size, const Index& parts);

}  // namespace vitrail::onnx
