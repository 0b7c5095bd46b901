#pragma once

#include "graph/scalar.h"

namespace vitrail {

/// The short axes along which `terms` choose another formula for each point. Kernels unroll them.
Mask enumerated_axes(std::span<const Scalar> terms, std::span<const Index> extents);

/// `choices[i]` at point i of an axis.
Scalar choose_along(const Index& axis, std::span<const Scalar> choices);

}  // namespace vitrail
