#include "ops/functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace vitrail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Each product rounds, so a longer chain would be less accurate than `pow`.
constexpr double largest_product_exponent = 8;

Scalar truth(const Scalar& x) { return cast(x, DType::boolean); }
Scalar widened(const Scalar& x) { return cast(x, arithmetic_type(x.type())); }
Scalar u64(std::uint64_t value) { return Scalar::integer(static_cast<int64_t>(value), DType::u64); }

/// x above 0, and a function of x elsewhere. The function sees no positive number, so it cannot overflow and
/// turn the derivative into NaN.
Scalar with_negative_side(const Scalar& x, const std::function<Scalar(const Scalar&)>& function) {
  const Scalar positive = less(0, x);
  return select(positive, x, function(select(positive, 0, x)));
}

/// Whether a truncating division by `divisor` that leaves `rest` has rounded up.
Scalar rounded_up(const Scalar& rest, const Scalar& divisor) {
  return both(not_equal(rest, 0), not_equal(less(rest, 0), less(divisor, 0)));
}

Scalar repeated_product(const Scalar& base, std::uint64_t count) {
  if (count == 0) return Scalar::constant(1, base.type());
  const Scalar squares = repeated_product(base * base, count / 2);
  return count % 2 == 0 ? squares : squares * base;
}

Scalar integer_power(const Scalar& base, const Scalar& exponent) {
  const auto has_bit = [&](int position) { return truth(bit_and(shift_right(exponent, position), 1)); };
  const Scalar one = Scalar::constant(1, base.type());
  Scalar result = one;
  Scalar square = base;
  for (int position = 0; position < 8 * size_of(exponent.type()); ++position) {
    result = result * select(has_bit(position), square, one);
    square = square * square;
  }
  return select(both(less(exponent, 0), not_equal(abs(base), 1)), 0, result);
}

Scalar mix(Scalar x) {
  x = bit_xor(x, shift_right(x, 30)) * u64(0xbf58476d1ce4e5b9);
  x = bit_xor(x, shift_right(x, 27)) * u64(0x94d049bb133111eb);
  return bit_xor(x, shift_right(x, 31));
}

}  // namespace

Scalar relu(const Scalar& x) { return maximum(x, 0); }

Scalar leaky_relu(const Scalar& x, const Scalar& slope) {
  return slope.is_constant(0) ? select(less_equal(x, 0), 0, widened(x)) : select(less(0, x), x, x * slope);
}

Scalar elu(const Scalar& x, double alpha) {
  return with_negative_side(x, [=](const Scalar& u) { return expm1(u) * alpha; });
}

Scalar celu(const Scalar& x, double alpha) {
  return with_negative_side(x, [=](const Scalar& u) { return expm1(u * (1 / alpha)) * alpha; });
}

Scalar selu(const Scalar& x, double alpha, double scale) { return elu(x, alpha) * scale; }

Scalar gelu_erf(const Scalar& x) { return x * normal_cdf(x); }

Scalar gelu_tanh(const Scalar& x) {
  // (1 + tanh(z)) / 2 is sigmoid(2z), which is cheaper and does not cancel in the negative tail.
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  return x * sigmoid(x * (slope + (x * x * (slope * 0.044715))));
}

Scalar silu(const Scalar& x) { return x * sigmoid(x); }
Scalar softplus(const Scalar& x) { return maximum(x, 0) + log1p(exp(-abs(x))); }
Scalar softsign(const Scalar& x) { return x / (1 + abs(x)); }

Scalar mish(const Scalar& x) {
  // tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2). From 20 on, that rounds to 1 even in f64.
  const Scalar e = exp(minimum(x, 20));
  const Scalar n = Scalar::apply(Op::rounded, {e * (e + 2)});
  return x * (n / (n + 2));
}

Scalar hard_sigmoid(const Scalar& x, double slope, double offset) {
  return clamp((x * slope) + offset, 0, 1);
}
Scalar hard_swish(const Scalar& x) { return x * (clamp(x + 3, 0, 6) * (1.0 / 6)); }

Scalar clamp(const Scalar& x, const Scalar& low, const Scalar& high) {
  return minimum(maximum(x, low), high);
}

Scalar sign(const Scalar& x) {
  const DType type = arithmetic_type(x.type());
  const Scalar unit = cast(less(0, x), type) - cast(less(x, 0), type);
  return select(is_nan(x), x, unit);
}

Scalar sign_bit(const Scalar& x) {
  if (!is_float(x.type())) return less(x, 0);
  return less(bitcast(widened(x), x.type() == DType::f64 ? DType::i64 : DType::i32), 0);
}

Scalar copy_sign(const Scalar& x, const Scalar& source) { return select(sign_bit(source), -abs(x), abs(x)); }

Scalar is_nan(const Scalar& x) { return is_float(x.type()) ? not_equal(x, x) : truth(0); }
Scalar is_inf(const Scalar& x) { return is_float(x.type()) ? equal(abs(x), infinity) : truth(0); }
Scalar is_finite(const Scalar& x) { return is_float(x.type()) ? less(abs(x), infinity) : truth(1); }

Scalar logical_not(const Scalar& x) { return bit_xor(truth(x), truth(1)); }
Scalar logical_or(const Scalar& a, const Scalar& b) { return bit_or(truth(a), truth(b)); }
Scalar logical_xor(const Scalar& a, const Scalar& b) { return bit_xor(truth(a), truth(b)); }
Scalar not_equal(const Scalar& a, const Scalar& b) { return logical_not(equal(a, b)); }
Scalar bit_not(const Scalar& x) { return bit_xor(x, Scalar::integer(-1, x.type())); }

Scalar floor_divide(const Scalar& a, const Scalar& b) {
  const Scalar rest = remainder(a, b);
  const Scalar excess = cast(rounded_up(rest, b), rest.type());
  if (!is_float(rest.type())) return quotient(a, b) - excess;
  // floor(a / b) is one too large where the division rounds up to a whole number, as 1 / 0.1 does.
  return select(equal(b, 0), a / b, round((a - rest) / b) - excess);
}

Scalar modulo(const Scalar& a, const Scalar& b) {
  const Scalar rest = remainder(a, b);
  return select(rounded_up(rest, b), rest + b, rest);
}

Scalar power(const Scalar& base, const Scalar& exponent) {
  const bool known = exponent.op() == Op::constant;
  const DType type = (base * exponent).type();
  const Scalar x = cast(base, type);
  if (!is_float(type)) {
    const int64_t count = known ? cast(exponent, DType::i64).integer_value() : -1;
    return count >= 0 ? repeated_product(x, count)
                      : integer_power(x, known ? cast(exponent, type) : exponent);
  }
  if (known) {
    const double size = std::abs(exponent.value());
    // The reciprocal comes first, so that nothing overflows on the way to a small result.
    if (size == std::trunc(size) && size <= largest_product_exponent) {
      return repeated_product(exponent.value() < 0 ? 1 / x : x, static_cast<std::uint64_t>(size));
    }
    if (size == 0.5) return exponent.value() < 0 ? 1 / sqrt(x) : sqrt(x);
  }
  return pow(x, exponent);
}

Scalar random_bits(const Scalar& seed, const Scalar& number) {
  // Mixing the seed keeps the streams of related seeds far apart.
  return mix(mix(cast(seed, DType::u64)) + ((cast(number, DType::u64) + 1) * u64(0x9e3779b97f4a7c15)));
}

Scalar random_uniform(const Scalar& seed, const Scalar& number) {
  return cast(cast(shift_right(random_bits(seed, number), 40), DType::i32), DType::f32) * 0x1p-24;
}

}  // namespace vitrail
