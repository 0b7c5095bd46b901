#pragma once

#include "graph/scalar.h"

namespace vitrail {

/// `seed` times the derivative of `function` by each of its first `count` arguments.
/// A cast between float types counts as the identity; roundings, bit casts and comparisons count as constant.
std::vector<Scalar> derivatives(const Scalar& function, int count, const Scalar& seed);

}  // namespace vitrail
