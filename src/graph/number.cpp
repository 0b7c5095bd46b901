#include "graph/number.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "support/error.h"

namespace vitrail {
namespace {

int64_t wrapped(int64_t value, DType type) {
  switch (type) {
    case DType::i32: return static_cast<std::int32_t>(value);
    case DType::i16: return static_cast<std::int16_t>(value);
    case DType::i8: return static_cast<std::int8_t>(value);
    case DType::u32: return static_cast<std::uint32_t>(value);
    case DType::u16: return static_cast<std::uint16_t>(value);
    case DType::u8: return static_cast<std::uint8_t>(value);
    case DType::boolean: return value != 0 ? 1 : 0;
    default: return value;
  }
}

int64_t saturated(double value, DType type) {
  if (type == DType::boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const int bits = (8 * size_of(type)) - (is_unsigned(type) ? 0 : 1);
  const double span = std::ldexp(1, bits);
  if (value >= span) return static_cast<int64_t>(~std::uint64_t{0} >> static_cast<unsigned>(64 - bits));
  if (value > 0) return static_cast<int64_t>(static_cast<std::uint64_t>(value));
  return static_cast<int64_t>(std::max(value, is_unsigned(type) ? 0 : -span));
}

int64_t bits_of(double value, DType type) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case DType::f64: return std::bit_cast<int64_t>(value);
    case DType::f32: return std::bit_cast<std::uint32_t>(single);
    case DType::f16: return to_f16(single);
    default: return to_bf16(single);
  }
}

double from_bits(int64_t bits, DType type) {
  switch (type) {
    case DType::f64: return std::bit_cast<double>(bits);
    case DType::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case DType::f16: return from_f16(static_cast<std::uint16_t>(bits));
    default: return from_bf16(static_cast<std::uint16_t>(bits));
  }
}

double nearest(double value, DType type) { return from_bits(bits_of(value, type), type); }

/// `T` is the 64-bit integer of the operands' signedness, and `width` is that of their type.
template <class T>
std::uint64_t apply_integer(Op op, T a, T b, unsigned width) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool negative = std::cmp_less(a, 0);
  const bool might_trap = b == 0 || std::cmp_equal(b, -1);
  const std::uint64_t sign = negative ? ~std::uint64_t{0} : 0;
  switch (op) {
    case Op::negate: return -x;
    case Op::abs: return negative ? -x : x;
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::quotient: return might_trap ? x * y : a / b;
    case Op::remainder: return might_trap ? 0 : a % b;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::logical_and:
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::shift_left: return y < width ? x << y : 0;
    case Op::shift_right: return y < width ? ((x ^ sign) >> y) ^ sign : sign;
    default: internal_error("{} does not apply to integers", name_of(op));
  }
}

template <class T>
Number apply_to(Op op, DType type, T a, T b) {
  if (op == Op::equal) return {.integer = a == b};
  if (op == Op::less) return {.integer = a < b};
  if (op == Op::less_equal) return {.integer = a <= b};
  if constexpr (std::is_floating_point_v<T>) {
    return {.real = apply_real(op, a, b)};
  } else {
    return {.integer = wrapped(static_cast<int64_t>(apply_integer(op, a, b, 8 * size_of(type))), type)};
  }
}

}  // namespace

Number Number::from(double value, DType type) {
  if (!is_float(type)) return {.integer = saturated(value, type)};
  return {.real = size_of(type) == 2 ? nearest(value, type) : value};
}

Number Number::of(const Scalar& constant) {
  return is_float(constant.type()) ? Number{.real = constant.value()}
                                   : Number{.integer = constant.integer_value()};
}

Number convert(Number x, DType from, DType to) {
  if (from == DType::f64 && to == DType::f32) return {.real = nearest(x.real, to)};
  if (is_float(from) || is_float(to)) return Number::from(x.as_double(from), to);
  return {.integer = wrapped(x.integer, to)};
}

Number reinterpret(Number x, DType from, DType to) {
  const int64_t bits = is_float(from) ? bits_of(x.real, from) : x.integer;
  return is_float(to) ? Number{.real = from_bits(bits, to)} : Number{.integer = wrapped(bits, to)};
}

double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::rounded: return a;
    case Op::round: return std::nearbyint(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::tanh: return std::tanh(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::erf: return std::erf(a);
    case Op::normal_cdf: return std::erfc(-a / std::numbers::sqrt2) / 2;
    case Op::expm1: return std::expm1(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erfc: return std::erfc(a);
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::quotient: return std::trunc(a / b);
    case Op::remainder: return std::fmod(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    default: internal_error("{} does not apply to floats", name_of(op));
  }
}

Number apply_op(Op op, DType type, Number a, Number b) {
  if (op == Op::rounded) return {.real = nearest(a.real, type)};
  if (is_float(type)) return apply_to(op, type, a.real, b.real);
  if (is_unsigned(type)) return apply_to<std::uint64_t>(op, type, a.integer, b.integer);
  return apply_to(op, type, a.integer, b.integer);
}

}  // namespace vitrail
