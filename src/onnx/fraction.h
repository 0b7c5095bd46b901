#pragma once

#include "onnx/assumptions.h"

namespace vitrail::onnx {

/// A size that a model scales in floats, held in integers so that it stays symbolic when it is rounded.
struct Fraction {
  Index numerator;
  int64_t denominator = 1;

  /// Empty unless the divisor is whole and positive.
  static std::optional<Fraction> quotient(const Index& size, double divisor);
  /// Empty unless the factor is positive and has few binary digits, as 0.25 and 1.5 have.
  static std::optional<Fraction> product(const Index& size, double factor);

  /// Whether the number is not negative, and f32 arithmetic cannot carry it across a whole number.
  bool rounds_exactly(Assumptions& assume) const;
  Index floor() const { return numerator / denominator; }
  Index ceil() const { return ceil_div(numerator, Index(denominator)); }
};

}  // namespace vitrail::onnx
