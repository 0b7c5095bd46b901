#include "graph/number.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/error.h"

namespace vitrail {
namespace {

int64_t wrapped(int64_t value, DType type) {
  switch (type) {
    case DType::i32: return static_cast<std::int32_t>(value);
    case DType::i16: return static_cast<std::int16_t>(value);
    case DType::i8: return static_cast<std::int8_t>(value);
    case DType::u8: return static_cast<std::uint8_t>(value);
    case DType::boolean: return value != 0 ? 1 : 0;
    default: return value;
  }
}

int64_t saturated(double value, DType type) {
  if (type == DType::boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const double span = std::ldexp(1, (8 * size_of(type)) - (is_unsigned(type) ? 0 : 1));
  if (value >= span)
    return type == DType::i64 ? std::numeric_limits<int64_t>::max() : static_cast<int64_t>(span) - 1;
  return static_cast<int64_t>(std::max(value, is_unsigned(type) ? 0 : -span));
}

double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::rounded: return a;
    case Op::abs: return std::abs(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::tanh: return std::tanh(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::erf: return std::erf(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    default: internal_error("{} does not apply to floats", name_of(op));
  }
}

int64_t apply_integer(Op op, int64_t a, int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::negate: return static_cast<int64_t>(-x);
    case Op::abs: return a < 0 ? static_cast<int64_t>(-x) : a;
    case Op::add: return static_cast<int64_t>(x + y);
    case Op::subtract: return static_cast<int64_t>(x - y);
    case Op::multiply: return static_cast<int64_t>(x * y);
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::logical_and: return static_cast<int64_t>(x & y);
    default: internal_error("{} does not apply to integers", name_of(op));
  }
}

template <class T>
bool compare(Op op, T a, T b) {
  if (op == Op::equal) return a == b;
  return op == Op::less ? a < b : a <= b;
}

}  // namespace

Number Number::from(double value, DType type) {
  if (type == DType::bf16) return {.real = from_bf16(to_bf16(static_cast<float>(value)))};
  return type == DType::f32 ? Number{.real = value} : Number{.integer = saturated(value, type)};
}

Number convert(Number x, DType from, DType to) {
  if (is_float(from) || is_float(to)) return Number::from(x.as_double(from), to);
  return {.integer = wrapped(x.integer, to)};
}

Number apply_op(Op op, DType type, Number a, Number b) {
  if (op == Op::less || op == Op::less_equal || op == Op::equal) {
    const bool holds = is_float(type) ? compare(op, a.real, b.real) : compare(op, a.integer, b.integer);
    return {.integer = holds ? 1 : 0};
  }
  if (is_float(type)) return {.real = apply_real(op, a.real, b.real)};
  return {.integer = wrapped(apply_integer(op, a.integer, b.integer), type)};
}

}  // namespace vitrail
