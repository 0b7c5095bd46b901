#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// NumPy's `einsum`: with or without "->", with ellipses, repeated letters, and sizes of 1 that broadcast.
/// Operands are contracted in pairs, the smallest result first. The result has the first operand's type.
Tensor einsum(std::string_view equation, const Tensors& operands);

}  // namespace vitrail
