#pragma once

#include "graph/scalar.h"

namespace vitrail {

/// One element in reference precision: a double for the float types, and an exact integer for the others.
struct Number {
  double real = 0;
  int64_t integer = 0;  ///< Of a u64, its bits.

  static Number from(double value, DType type);
  static Number of(const Scalar& constant);
  double as_double(DType type) const {
    if (is_float(type)) return real;
    return type == DType::u64 ? static_cast<double>(static_cast<std::uint64_t>(integer))
                              : static_cast<double>(integer);
  }
};

/// The meaning of `Op::cast`.
Number convert(Number x, DType from, DType to);

/// The meaning of `Op::bitcast`.
Number reinterpret(Number x, DType from, DType to);

/// The meaning of an operation that takes floats and gives one. A unary one ignores `b`.
double apply_real(Op op, double a, double b);

/// The meaning of the operations from `negate` to `shift_right`, on operands of `type`. Integers wrap.
Number apply_op(Op op, DType type, Number a, Number b);

}  // namespace vitrail
