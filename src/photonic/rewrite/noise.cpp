#include "photonic/rewrite/noise.h"

#include <array>
#include <cmath>
#include <ranges>

#include "ops/functions.h"
#include "support/random_stream.h"

namespace vitrail::photonic {
namespace {

/// Takes an i32 to strictly between -1 and 1.
constexpr double to_unit = 0x1.fffffep-32;

/// A least-squares fit of sqrt(2) erfinv(u) / u, in powers of log2(1 - u^2).
constexpr std::array quantile_terms{1.25030607,    -0.232195887,  6.30761838e-3,
                                    1.20254586e-3, 5.88679137e-5, 9.91084850e-7};
/// A fit of log2(m) - (m - 1) from 1 to 2, less the exponent's bias.
constexpr std::array logarithm_terms{-1.1545013 - 127, 2.04452418, -1.04640899, 0.15638611};

template <class Real>
Real polynomial(const Real& x, std::span<const double> terms) {
  Real sum = terms.back();
  for (const double term : terms | std::views::reverse | std::views::drop(1)) sum = (sum * x) + term;
  return sum;
}

Scalar u32(std::uint32_t value) { return Scalar::integer(value, DType::u32); }
Scalar u64(std::uint64_t value) { return Scalar::integer(static_cast<int64_t>(value), DType::u64); }
Scalar signed_real(const Scalar& bits) { return cast(bitcast(bits, DType::i32), DType::f32); }
Scalar high_half(const Scalar& bits) { return cast(shift_right(bits, 32), DType::u32); }

/// To within 0.001. A float's bits are its logarithm, but for the curve between two powers of two.
Scalar quick_log2(const Scalar& x) {
  const Scalar bits = bitcast(x, DType::u32);
  const Scalar mantissa = bitcast(bit_or(bit_and(bits, u32(0x007fffff)), u32(0x3f800000)), DType::f32);
  return polynomial(mantissa, logarithm_terms) + (signed_real(bits) * 0x1p-23);
}

/// Makes one number of several integers.
constexpr std::uint64_t radix = 0xd1342543de82ef95;

std::uint64_t chip_stream(int64_t chip_seed, std::string_view name) {
  return RandomStream(chip_seed, name).bits(0);
}

}  // namespace

Scalar noise_key(const Scalar& stream, const std::vector<Scalar>& position) {
  Scalar number = u64(0);
  for (const Scalar& part : position) number = (number * u64(radix)) + cast(part, DType::u64);
  return high_half(random_bits(stream, number));
}

Scalar mixed(const Scalar& first, const Scalar& second) {
  const Scalar once = bit_xor(first, second) * u32(0x9e3779b1);
  return bit_xor(once, shift_right(once, 15)) * u32(0x85ebca6b);
}

Scalar uniform_from(const Scalar& bits) { return signed_real(bits) * (to_unit / 2); }

Scalar normal_from(const Scalar& bits) {
  const Scalar u = signed_real(bits) * to_unit;
  return u * polynomial(quick_log2(1 - (u * u)), quantile_terms);
}

Scalar fixed_normal(int64_t chip_seed, std::string_view name, const std::vector<Scalar>& device) {
  return normal_from(noise_key(u64(chip_stream(chip_seed, name)), device));
}

double fixed_normal(int64_t chip_seed, std::string_view name, std::span<const int64_t> device) {
  std::uint64_t number = 0;
  for (const int64_t part : device) number = (number * radix) + static_cast<std::uint64_t>(part);
  const auto bits =
      static_cast<std::uint64_t>(random_bits(u64(chip_stream(chip_seed, name)), u64(number)).integer_value());
  const double u = static_cast<float>(static_cast<std::int32_t>(bits >> 32U)) * static_cast<float>(to_unit);
  return u * polynomial(std::log2(1 - (u * u)), quantile_terms);
}

}  // namespace vitrail::photonic
