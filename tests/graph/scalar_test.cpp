#include "graph/scalar.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "graph/graph.h"
#include "support/error.h"

// Constants fold by the interpreter's rules, so these tests pin down what the kernels are compared with.

namespace vitrail {
namespace {

constexpr int64_t least = std::numeric_limits<int64_t>::min();
constexpr int64_t most = std::numeric_limits<int64_t>::max();

Scalar i32(int64_t value) { return Scalar::integer(value, DType::i32); }
Scalar i64(int64_t value) { return Scalar::integer(value, DType::i64); }
Scalar u64(int64_t value) { return Scalar::integer(value, DType::u64); }
Scalar any(DType type) { return Scalar::argument(0, type); }

TEST(Scalar, IntegerConstantsAreExact) {
  EXPECT_EQ((i64(most) - 1).integer_value(), most - 1);
  EXPECT_NE(i64(most).digest(), i64(most - 1).digest());
  EXPECT_EQ(u64(-1).value(), 0x1p64);
  EXPECT_TRUE(less(u64(1), u64(-1)).is_constant(1));
  EXPECT_EQ(Combiner::min(DType::i64).identity[0].integer_value(), most);
  EXPECT_EQ(Combiner::min(DType::u64).identity[0].integer_value(), -1);
  EXPECT_EQ(Combiner::max(DType::i16).identity[0].integer_value(), -32768);
  EXPECT_EQ(Combiner::of(Op::logical_and, DType::boolean).identity[0].integer_value(), 1);
}

TEST(Scalar, DivisionTruncatesAndNeverTraps) {
  EXPECT_EQ(quotient(i32(-7), 2).value(), -3);
  EXPECT_EQ(remainder(i32(-7), 2).value(), -1);
  EXPECT_EQ(quotient(i32(7), 0).value(), 0);
  EXPECT_EQ(remainder(i32(7), 0).value(), 0);
  EXPECT_EQ(quotient(i64(least), -1).integer_value(), least);
  EXPECT_EQ(remainder(i64(least), -1).value(), 0);
  EXPECT_EQ(quotient(u64(-2), u64(-1)).value(), 0);
  EXPECT_EQ(remainder(-7.5, 2).value(), -1.5);
}

TEST(Scalar, AShiftPastTheWidthLeavesOnlyTheSign) {
  EXPECT_EQ(shift_left(i32(1), 31).value(), -0x1p31);
  EXPECT_EQ(shift_left(i32(1), 32).value(), 0);
  EXPECT_EQ(shift_left(i32(1), -1).value(), 0);
  EXPECT_EQ(shift_right(i32(-8), 1).value(), -4);
  EXPECT_EQ(shift_right(i32(-8), 40).value(), -1);
  EXPECT_EQ(shift_right(u64(-1), 63).value(), 1);
  EXPECT_THROW(shift_left(any(DType::f32), 1), UserError);
}

TEST(Scalar, CastsWrapIntegersAndSaturateFloats) {
  EXPECT_EQ(cast(i32(-1), DType::u16).value(), 65535);
  EXPECT_EQ(cast(-1.0, DType::u32).value(), 0);
  EXPECT_EQ(cast(1e30, DType::u64).integer_value(), -1);
  EXPECT_EQ(cast(0x1p63, DType::u64).integer_value(), least);
  EXPECT_EQ(cast(Scalar::constant(0.1, DType::f64), DType::f32).value(), 0.1F);
  EXPECT_EQ(bitcast(1.0, DType::u32).value(), 0x3f800000);
  EXPECT_EQ(bitcast(i64(0x4000000000000000), DType::f64).value(), 2);
  EXPECT_THROW(bitcast(any(DType::f32), DType::i64), UserError);
}

TEST(Scalar, OperandsMeetInATypeThatHoldsBoth) {
  EXPECT_EQ((any(DType::f16) + any(DType::bf16)).type(), DType::f32);
  EXPECT_EQ((any(DType::f32) + any(DType::f64)).type(), DType::f64);
  EXPECT_EQ((any(DType::u16) + any(DType::i8)).type(), DType::i32);
  EXPECT_EQ((any(DType::u16) + any(DType::u32)).type(), DType::u32);
  EXPECT_EQ((any(DType::i8) + any(DType::u32)).type(), DType::i64);
  EXPECT_EQ(less(any(DType::u32), -1).operand(0).type(), DType::i64);
  EXPECT_EQ(bit_or(any(DType::boolean), any(DType::boolean)).type(), DType::boolean);
  EXPECT_EQ(exp(any(DType::f64)).type(), DType::f64);
  EXPECT_EQ((any(DType::f64) * 0.1).operand(1).value(), 0.1);
  EXPECT_FALSE(is_widening(DType::i8, DType::u16));
  EXPECT_FALSE(is_widening(DType::f16, DType::bf16));
}

TEST(Scalar, FunctionsUndoTheirInverses) {
  const Scalar x = Scalar::constant(0.7, DType::f64);
  for (const Scalar& back : {asin(sin(x)), acos(cos(x)), atan(tan(x)), asinh(sinh(x)), acosh(cosh(x)),
                             atanh(tanh(x)), log1p(expm1(x)), atan2(sin(x), cos(x)), pow(pow(x, 4), 0.25)}) {
    EXPECT_NEAR(back.value(), 0.7, 1e-15);
  }
  EXPECT_NEAR((erf(x) + erfc(x)).value(), 1, 1e-15);
  EXPECT_NEAR(normal_cdf(1.959963984540054).value(), 0.975, 1e-15);
}

}  // namespace
}  // namespace vitrail
