#include "onnx/fraction.h"

#include <cmath>

namespace vitrail::onnx {
namespace {

/// An f32 holds every whole number up to this.
constexpr int64_t largest_exact = int64_t{1} << 24U;
constexpr int64_t largest_factor = 1024;

bool is_whole_up_to(double value, int64_t largest) {
  return value >= 1 && value <= static_cast<double>(largest) && value == std::floor(value);
}

}  // namespace

std::optional<Fraction> Fraction::quotient(const Index& size, double divisor) {
  if (!is_whole_up_to(divisor, largest_exact)) return std::nullopt;
  return Fraction{size, static_cast<int64_t>(divisor)};
}

std::optional<Fraction> Fraction::product(const Index& size, double factor) {
  for (int64_t denominator = 1; denominator <= largest_factor; denominator *= 2) {
    const double whole = factor * static_cast<double>(denominator);
    if (is_whole_up_to(whole, largest_factor))
      return Fraction{size * static_cast<int64_t>(whole), denominator};
  }
  return std::nullopt;
}

bool Fraction::rounds_exactly(Assumptions& assume) const {
  return assume.at_least(numerator, 0) && !assume.at_least(numerator, largest_exact);
}

}  // namespace vitrail::onnx
