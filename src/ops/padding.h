#pragma once

#include "graph/tensor.h"

namespace vitrail {

enum class PadMode : std::uint8_t { constant, reflect, edge, wrap };

/// `before` and `after` have an entry for each of the last dimensions, outermost first. A negative amount
/// removes elements; the other modes still read the whole of `x`. `value` is one element, or absent for zero.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, PadMode mode = PadMode::constant,
           const Tensor& value = {});

Tensor pad_gradient(const Tensor& gradient, const Shape& before, const Shape& after, PadMode mode);

}  // namespace vitrail
