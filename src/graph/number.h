#pragma once

#include "graph/scalar.h"

namespace vitrail {

/// One element in reference precision: a double for the float types, and an exact integer for the others.
struct Number {
  double real = 0;
  int64_t integer = 0;

  static Number from(double value, DType type);
  double as_double(DType type) const { return is_float(type) ? real : static_cast<double>(integer); }
};

/// The meaning of `Op::cast`.
Number convert(Number x, DType from, DType to);

/// The meaning of the operations from `negate` to `logical_and`, on operands of `type`. Integers wrap.
Number apply_op(Op op, DType type, Number a, Number b);

}  // namespace vitrail
