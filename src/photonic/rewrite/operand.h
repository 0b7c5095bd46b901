#pragma once

#include "photonic/rewrite/site.h"

namespace vitrail::photonic {

/// Numbers from -1 to 1, as the integers `offset - largest` to `offset + largest`. Floats have a largest
/// of 1.
struct Codes {
  Scalar stored;
  int64_t largest = 1;
  int offset = 0;

  Scalar level() const;
};

/// The sum over the channels of the products of the integers, less their offsets. Only one may have an
/// offset.
Scalar sum_of_codes(Space& space, const Codes& a, const Codes& b);

/// What one converter is given: a factor is the sum of its slices' levels, each times its scale.
struct Operand {
  Codes codes;
  Scalar scale;
};

struct Operands {
  std::vector<Operand> inputs;  ///< By slice.
  std::vector<Operand> weights;
};

/// Scales, rotates, slices and rounds both factors, as the hardware's recipe says.
Operands quantize(Site& site);

}  // namespace vitrail::photonic
