#pragma once

#include "graph/operator.h"

namespace vitrail {

using Decomposition = std::function<Tensors(const Tensors& operands)>;
using GradientRule = std::function<Tensors(const Backward&)>;

/// Applies an operator whose attributes are what its two functions capture. `description` states all of them,
/// and none is a tensor. The first operand is present; any other may be absent, and reaches both functions
/// so. An operator with no gradient and no products needs no composite, and adds its primitives directly.
Tensors apply_definition(std::string description, const Tensors& operands, Decomposition decomposition,
                         GradientRule gradient);

/// For a function of one tensor whose gradient needs only the result's gradient and the operand's type.
Tensor apply_linear(std::string description, const Tensor& x, std::function<Tensor(const Tensor&)> function,
                    std::function<Tensor(const Tensor&, const TensorType&)> transposed);

}  // namespace vitrail
