#include "ops/reduction.h"

#include <gtest/gtest.h>

#include <cmath>

#include "ops/einsum.h"
#include "ops/matmul.h"
#include "ops/sorting.h"
#include "testing/operators.h"

namespace vitrail::testing {
namespace {

constexpr DType i64 = DType::i64;

TEST(Reductions, GiveTheirValues) {
  const auto expect = [](const Literal& x, Reduction kind, double value, DType type) {
    expect_values({x}, [&](const Tensors& t) { return reduce(t[0], kind, {0}); }, {{value}, Sizes{1}, type});
  };
  expect({{2, -3, 4}}, Reduction::product, -24, DType::f32);
  expect({{-2, -3}, {}, DType::i32}, Reduction::mean, -2, DType::i32);
  expect({{0, 0.5}}, Reduction::any, 1, DType::boolean);
  expect({{0, 0.5}}, Reduction::all, 0, DType::boolean);
  expect({}, Reduction::any, 0, DType::boolean);
  expect({}, Reduction::all, 1, DType::boolean);
  expect({{}, {}, DType::i8}, Reduction::max, -128, DType::i8);
  expect({}, Reduction::log_sum_exp, -INFINITY, DType::f32);
  expect({{1000, 1000}, {}, DType::f64}, Reduction::log_sum_exp, 1000 + std::log(2), DType::f64);
  expect_values({{{1e6 + 1, 1e6 + 3, 1e6 + 5}}}, [](const Tensors& t) { return variance(t[0], {0}, 1); },
                {{4}});
  for (const auto& [p, norm] : {std::pair{0.0, 2}, {1, 7}, {2, 5}, {INFINITY, 4}})
    expect_values({{{3, 0, -4}}}, [p = p](const Tensors& t) { return vector_norm(t[0], {0}, p); },
                  {{1.0 * norm}});
}

TEST(Reductions, AreSound) {
  const std::vector<Sizes> shapes{{-2, -5, 3}};
  expect_sound(shapes, [](const Tensors& t) { return reduce(t[0], Reduction::log_sum_exp, {1}); });
  expect_sound(shapes, [](const Tensors& t) { return variance(t[0], {1, 2}); });
  expect_sound(
      shapes, [](const Tensors& t) { return cumulative(t[0], Reduction::sum, 1, {true, true}); }, false);
}

TEST(Reductions, FindTheirExtremes) {
  const std::vector<Literal> x{{{4, 1, 4, 1, 0, NAN, NAN, 9}, Sizes{2, 4}}};
  expect_values(x, [](const Tensors& t) { return arg_extreme(t[0], Reduction::max, 1); },
                {{0, 1}, Sizes{2, 1}, i64});
  expect_values(x, [](const Tensors& t) { return arg_extreme(t[0], Reduction::min, 1, true); },
                {{3, 2}, {}, i64});
  expect_values({{{2, 3, 4}}},
                [](const Tensors& t) { return cumulative(t[0], Reduction::product, 0, {true, true}); },
                {{12, 4, 1}});
}

TEST(Sorting, IsStableWithNaNOnTop) {
  for (const DType type : {DType::f64, DType::f32, DType::bf16}) {
    const std::vector<Literal> x{{{0.0, -NAN, -2, -0.0, INFINITY, -3}, Sizes{6, 1}, type}};
    expect_values(x, [](const Tensors& t) { return sort(t[0], 0).indices; },
                  {{5, 2, 0, 3, 4, 1}, Sizes{6, 1}, i64});
    expect_values(x, [](const Tensors& t) { return top_k(t[0], 0, 4).indices; }, {{1, 4, 0, 3}, {}, i64});
  }
  expect_values({{{1, 1e19, 5}, {}, DType::u64}}, [](const Tensors& t) { return top_k(t[0], 0, 2).values; },
                {{1e19, 5}, {}, DType::u64});
  expect_sound({{-2, -9, 3}}, [](const Tensors& t) { return top_k(t[0], 1, 4).values; }, false);
}

TEST(Matmul, TakesVectorsAsNumPyDoes) {
  const std::vector<Literal> x{{{1, 10}}, counting({1, 2, 2})};
  expect_values(x, [](const Tensors& t) { return matmul(t[0], t[1]); }, {{20, 31}, Sizes{1, 2}});
  expect_values(x, [](const Tensors& t) { return matmul(t[1], t[0]); }, {{10, 32}, Sizes{1, 2}});
  expect_values(x, [](const Tensors& t) { return matmul(t[0], t[0]); }, {{101}, Sizes{}});
}

TEST(Einsum, MatchesItsDefinition) {
  const std::vector<Sizes> shapes{{-2, 3, -4}, {5, 5, 6}, {1, -4, 5}};
  const Build build = [](const Tensors& t) { return einsum("...ij, kkl, ...jk -> i...l", t); };
  expect_reference(shapes, build, [](const std::vector<HostTensor>& x, const Sizes& i) {
    double total = 0;
    for_each_index({4, 5}, [&](const Sizes& r) {
      total += element_at(x[0], {i[1], i[0], r[0]}) * element_at(x[1], {r[1], r[1], i[2]}) *
               element_at(x[2], {0, r[0], r[1]});
    });
    return total;
  });
  expect_sound(shapes, build, false);
  expect_values({counting({2, 2})}, [](const Tensors& t) { return einsum("ba", t); }, {{0, 2, 1, 3}});
  expect_values({counting({2, 2})}, [](const Tensors& t) { return einsum("ii", t); }, {{3}, Sizes{}});
}

TEST(Einsum, RefusesBadEquations) {
  for (const auto& [equation, message] : {std::pair{"i,j", "cannot take 1 operands"},
                                          {"i", "cannot have 2 dimensions"},
                                          {"i.j", "is no einsum equation"},
                                          {"ij->k", "no operand has"},
                                          {"ii", "the sizes 2 and 3"}}) {
    expect_refusal(
        {counting({2, 3})}, [text = equation](const Tensors& t) { return einsum(text, t); }, message);
  }
}

}  // namespace
}  // namespace vitrail::testing
