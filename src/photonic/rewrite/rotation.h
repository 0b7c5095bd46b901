#pragma once

#include "photonic/rewrite/space.h"

namespace vitrail::photonic {

/// A value in multiples of `unit`.
struct Rotated {
  Scalar value;
  Scalar unit;
};

/// Multiplies each group of `Space::group_channels` by a Hadamard matrix with random signs. That spreads an
/// outlier over its group, and keeps the sum of products of two such factors. It works on 16-bit integers,
/// with one scale along `scope`, so its sums are exact.
Rotated rotate(Space& space, const Scalar& value, Mask scope);

}  // namespace vitrail::photonic
