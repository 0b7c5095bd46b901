#pragma once

#include "graph/tensor.h"

namespace vitrail {

enum class Reduction : std::uint8_t { sum, mean, max, min };

/// Reduces the dimensions `dims`, which stay in the result with size 1. Ties share the gradient of an
/// extreme.
Tensor reduce(const Tensor& x, Reduction kind, const std::vector<int>& dims);

/// The sum of all elements, with no dimensions.
Tensor sum(const Tensor& x);

}  // namespace vitrail
