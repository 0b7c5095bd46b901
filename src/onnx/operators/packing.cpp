#include <bit>

#include "onnx/operators/operands.h"
#include "ops/functions.h"

namespace vitrail::onnx {
namespace {

/// `count` digits in base `radix` make one number, whose bits follow those of the number before.
struct Code {
  int64_t radix = 2;
  int64_t count = 1;
  int64_t bits = 1;
};

Code code_of(const Call& call) {
  if (call.has("bits") && (call.has("radix") || positive(call, "bits") > 8))
    reject("it takes up to 8 bits, or else a radix");
  Code code{call.has("bits") ? int64_t{1} << call.integer("bits") : call.integer("radix"),
            call.has("bits") ? 1 : positive(call, "group_size")};
  if (code.radix < 2 || code.radix > 256) reject("its radix must be from 2 to 256");
  int64_t numbers = 1;
  for (int64_t digit = 0; digit < code.count; ++digit) {
    if (__builtin_mul_overflow(numbers, code.radix, &numbers))
      reject("a group of {} digits overflows", code.count);
  }
  code.bits = std::bit_width(static_cast<std::uint64_t>(numbers - 1));
  return code;
}

int64_t word_bits(DType type) {
  if (type != DType::u8 && type != DType::u32)
    reject("its words must be u8 or u32, and are {}", name_of(type));
  return 8 * size_of(type);
}

Scalar place_value(int64_t radix, const Index& place) {
  return power(Scalar::index(radix), Scalar::index(place));
}

/// Each `count` digits along `dim`, the lowest first, as an i64. Digits past the end are zero.
Tensor numbers_from(const Tensor& digits, int dim, int64_t radix, int64_t count) {
  Shape shape = digits.shape();
  shape[dim] = ceil_div(shape[dim], Index(count));
  return sum_over(digits.graph(), shape, {count}, [&](Axes i, const Axes& place) {
    i[dim] = (i[dim] * count) + place[0];
    return digits.at(i, {digits.size(dim) - 1 - i[dim]}) * place_value(radix, place[0]);
  });
}

/// The inverse, which gives u8.
Tensor digits_of(const Tensor& numbers, int dim, int64_t radix, int64_t count) {
  Shape shape = numbers.shape();
  shape[dim] *= count;
  return compute(numbers.graph(), shape, [&](Axes i) {
    const Index place = std::exchange(i[dim], i[dim] / count) % count;
    return cast(
        remainder(quotient(cast(numbers.at(i), DType::i64), place_value(radix, place)), Scalar::index(radix)),
        DType::u8);
  });
}

Tensor pack(const Call& call) {
  const Tensor x = call.input(0);
  if (x.element() != DType::u8) reject("it takes u8, and was given {}", name_of(x.element()));
  const int dim = axis_of(call, x, -1);
  const Code code = code_of(call);
  const DType type = call.element("output_type", DType::u8);
  const Tensor bits = digits_of(numbers_from(x, dim, code.radix, code.count), dim, 2, code.bits);
  return cast(numbers_from(bits, dim, 2, word_bits(type)), type);
}

Tensor unpack(const Call& call) {
  const int dim = axis_of(call, call.input(0), -1);
  const Code code = code_of(call);
  const int64_t width = word_bits(call.input(0).element());
  const Index count = call.size(1);
  if (!call.assume.at_least(count, 0)) reject("its count is negative");
  const Tensor words = conform(call, call.input(0), dim,
                               ceil_div(ceil_div(count, Index(code.count)) * code.bits, Index(width)));
  const Tensor numbers = numbers_from(digits_of(words, dim, 2, width), dim, 2, code.bits);
  return slice(digits_of(numbers, dim, code.radix, code.count), dim, 0, count);
}

}  // namespace

OperatorRows packing_rows() { return {{"Pack", 29, pack}, {"Unpack", 29, unpack}}; }

}  // namespace vitrail::onnx
