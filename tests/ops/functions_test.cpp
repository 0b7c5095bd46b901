#include "ops/functions.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "graph/rewrite.h"
#include "ops/derivative.h"
#include "ops/elementwise.h"
#include "testing/elements.h"

namespace vitrail::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Scalar f64(double value) { return Scalar::constant(value, DType::f64); }
Scalar i32(int64_t value) { return Scalar::integer(value, DType::i32); }

double slope_at(const Scalar& function, int position, const std::vector<Scalar>& point) {
  return call(derivatives(function, 2, 1)[position], point).value();
}

struct Activation {
  const char* name;
  Scalar function;
  double (*exact)(double);
};

std::vector<Activation> activations() {
  const Scalar u = Scalar::argument(0, DType::f32);
  return {
      {"relu", relu(u), [](double x) { return x < 0 ? 0 : x; }},
      {"leaky_relu", leaky_relu(u, 0.1), [](double x) { return x < 0 ? 0.1 * x : x; }},
      {"elu", elu(u, 2), [](double x) { return x < 0 ? 2 * std::expm1(x) : x; }},
      {"celu", celu(u, 2), [](double x) { return x < 0 ? 2 * std::expm1(x / 2) : x; }},
      {"selu", selu(u),
       [](double x) { return x < 0 ? 1.7580993408473766 * std::expm1(x) : 1.0507009873554805 * x; }},
      {"silu", silu(u), [](double x) { return x / (1 + std::exp(-x)); }},
      {"softplus", softplus(u), [](double x) { return std::log1p(std::exp(x)); }},
      {"softsign", softsign(u), [](double x) { return x / (1 + std::abs(x)); }},
      {"mish", mish(u), [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
      {"hard_sigmoid", hard_sigmoid(u, 0.25), [](double x) { return std::clamp((x / 4) + 0.5, 0.0, 1.0); }},
      {"hard_swish", hard_swish(u), [](double x) { return x * std::clamp((x + 3) / 6, 0.0, 1.0); }},
      {"sign", sign(u), [](double x) { return x == 0 ? 0 : x / std::abs(x); }},
      {"cube", power(u, 3), [](double x) { return std::pow(x, 3); }},
      {"inverse_square", power(u, -2), [](double x) { return std::pow(x, -2); }},
      {"inverse_root", power(u, -0.5), [](double x) { return 1 / std::sqrt(x); }},
      {"any_power", power(u, 1.7), [](double x) { return std::pow(x, 1.7); }}};
}

HostTensor computed(const Scalar& function, const std::vector<HostTensor>& arguments) {
  Graph graph;
  Tensors operands;
  for (const HostTensor& x : arguments)
    operands.push_back(add_input(graph, std::to_string(operands.size()), {x.type(), {x.size()}}));
  add_output(elementwise(operands, [&](const Scalars& x) { return call(function, x); }));
  return run(graph, arguments)[0];
}

TEST(Functions, ActivationsAreAccurateInBothTails) {
  std::vector<double> values{0, 1e-20, -1e-20, 1e-5, -1e-5, 200, -200, std::nan("")};
  for (int step = -800; step <= 800; ++step) values.push_back(step * 0.1003);
  const HostTensor x = tensor_of(DType::f32, values);
  for (const auto& [name, function, exact] : activations()) {
    const HostTensor y = computed(function, {x});
    for (int64_t i = 0; i < x.size(); ++i) {
      const double wanted = exact(x.get(i));
      if (y.get(i) == static_cast<float>(wanted) || (std::isnan(wanted) && std::isnan(y.get(i)))) continue;
      ASSERT_NEAR(y.get(i), wanted, (1e-6 * std::abs(wanted)) + 1e-36) << name << " of " << x.get(i);
    }
  }
}

TEST(Functions, BothFormsOfGeluMatchTheirDefinitions) {
  for (const double x : {-6.0, -0.4, 0.0, 2.5}) {
    const double inner = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
    EXPECT_NEAR(gelu_tanh(f64(x)).value(), x * (1 + std::tanh(inner)) / 2, 1e-15);
    EXPECT_NEAR(gelu_erf(f64(x)).value(), x * (1 + std::erf(x / std::numbers::sqrt2)) / 2, 1e-15);
  }
}

TEST(Functions, DerivativesMatchDifferences) {
  const Scalar a = Scalar::argument(0, DType::f64);
  const Scalar b = Scalar::argument(1, DType::f64);
  constexpr double step = 1e-6;
  for (const Scalar& function :
       {normal_cdf(a),   erfc(a),      expm1(a),    log1p(a), sin(a),         cos(a),
        tan(a),          asin(a),      acos(a),     atan(a),  sinh(a),        cosh(a),
        asinh(a),        acosh(a + 2), atanh(a),    floor(a), pow(abs(a), b), atan2(a, b),
        remainder(a, b), modulo(a, b), softplus(a), mish(a),  celu(a, 2),     copy_sign(a, b)}) {
    const auto at = [&](double x, double y) { return call(function, std::vector{f64(x), f64(y)}).value(); };
    for (const auto& [x, y] : {std::pair{0.6, 0.25}, {-0.7, 1.5}}) {
      EXPECT_NEAR(slope_at(function, 0, {f64(x), f64(y)}), (at(x + step, y) - at(x - step, y)) / (2 * step),
                  1e-8);
      EXPECT_NEAR(slope_at(function, 1, {f64(x), f64(y)}), (at(x, y + step) - at(x, y - step)) / (2 * step),
                  1e-8);
    }
  }
}

TEST(Functions, DerivativesAreRightAtKinksAndFarOut) {
  const Scalar x = Scalar::argument(0, DType::f64);
  EXPECT_EQ(slope_at(leaky_relu(x, 0), 0, {f64(0)}), 0);
  EXPECT_EQ(slope_at(softplus(x), 0, {f64(0)}), 0.5);
  EXPECT_EQ(slope_at(elu(x), 0, {f64(1e4)}), 1);
  EXPECT_NEAR(slope_at(mish(x), 0, {f64(1e4)}), 1, 1e-12);
  for (const int position : {0, 1})
    EXPECT_EQ(slope_at(pow(x, Scalar::argument(1, DType::f64)), position, {f64(0), f64(0)}), 0);
}

TEST(Functions, DivisionRoundsDownAsInPython) {
  for (const auto& [a, b, whole, rest] :
       {std::array{7, 2, 3, 1}, {-7, 2, -4, 1}, {7, -2, -4, -1}, {-7, -2, 3, -1}, {-6, 2, -3, 0}}) {
    for (const DType type : {DType::i8, DType::i64, DType::f32}) {
      EXPECT_EQ(floor_divide(Scalar::integer(a, type), Scalar::integer(b, type)).value(), whole);
      EXPECT_EQ(modulo(Scalar::integer(a, type), Scalar::integer(b, type)).value(), rest);
    }
  }
  EXPECT_EQ(floor_divide(f64(1), 0.1).value(), 9);
  EXPECT_EQ(floor_divide(f64(-1), 0).value(), -infinity);
  EXPECT_EQ(floor_divide(f64(-1), infinity).value(), -1);
  EXPECT_EQ(floor_divide(i32(-1), 0).value(), 0);
}

TEST(Functions, IntegerPowersAreExact) {
  const HostTensor powers = computed(power(Scalar::argument(0, DType::i64), Scalar::argument(1, DType::i64)),
                                     {tensor_of(DType::i64, {3, -2, 0, 5, -1, -1, 1, 2}),
                                      tensor_of(DType::i64, {39, 5, 0, -1, -3, -4, -9, 64})});
  EXPECT_TRUE(std::ranges::equal(powers.elements<int64_t>(),
                                 std::array<int64_t, 8>{4052555153018976267, -32, 1, 0, -1, 1, 1, 0}));
  EXPECT_EQ(power(i32(-3), 3).integer_value(), -27);
  EXPECT_EQ(power(i32(-1), -3).integer_value(), -1);
  EXPECT_EQ(power(i32(9), 0.5).value(), 3);
}

TEST(Functions, PredicatesSortOutSpecialValues) {
  const Scalar nan = std::nan("");
  for (const Scalar& holds :
       {is_nan(nan), is_inf(-infinity), is_finite(i32(1)), sign_bit(-0.0), not_equal(nan, nan),
        logical_or(0, nan), logical_not(0), logical_xor(0, 2), bit_not(is_nan(1))}) {
    EXPECT_TRUE(holds.is_constant(1));
  }
  for (const Scalar& fails : {is_nan(infinity), is_inf(nan), is_finite(nan), sign_bit(0), logical_xor(1, 2)})
    EXPECT_TRUE(fails.is_constant(0));
  EXPECT_EQ(bit_not(i32(5)).value(), -6);
}

TEST(Functions, RandomBitsAreSplitMix64) {
  // The generator's first two outputs from the state 0.
  EXPECT_EQ(static_cast<std::uint64_t>(random_bits(0, 0).integer_value()), 0xe220a8397b1dcdaf);
  EXPECT_EQ(static_cast<std::uint64_t>(random_bits(0, 1).integer_value()), 0x6e789e6aa1b965f4);
}

TEST(Functions, NeighbouringSeedsGiveIndependentUniformNumbers) {
  constexpr int side = 16;
  constexpr int expected = 200;
  std::vector<double> numbers(std::size_t{side} * side * expected);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto draw = [&](int seed) {
    return computed(random_uniform(seed, Scalar::argument(0, DType::i64)), {tensor_of(DType::i64, numbers)});
  };
  const HostTensor x = draw(1);
  const HostTensor y = draw(2);
  std::array<std::array<int, side>, side> counts{};
  for (int64_t i = 0; i < x.size(); ++i)
    ++counts.at(static_cast<int>(x.get(i) * side)).at(static_cast<int>(y.get(i) * side));
  double chi_squared = 0;
  for (const auto& row : counts) {
    for (const int count : row) chi_squared += std::pow(count - expected, 2) / expected;
  }
  // Four standard deviations, at 255 degrees of freedom.
  EXPECT_NEAR(chi_squared, 255, 90);
}

}  // namespace
}  // namespace vitrail::testing
