#include "graph/index.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "graph/bounds.h"
#include "support/error.h"

namespace vitrail {
namespace {

const Index i = Index::axis(0);
const Index j = Index::axis(1);
const Index n = Index::symbol(0);

/// A random expression, and the same arithmetic done on plain numbers.
struct Sample {
  Index index;
  std::function<int64_t(int64_t, int64_t, int64_t)> value;
};

Sample random_sample(std::mt19937& random, int depth) {
  const auto small = static_cast<int64_t>(1 + (random() % 7));
  switch (depth == 0 ? random() % 4 : 4 + (random() % 8)) {
    case 0: return {i, [](int64_t x, int64_t, int64_t) { return x; }};
    case 1: return {j, [](int64_t, int64_t y, int64_t) { return y; }};
    case 2: return {n, [](int64_t, int64_t, int64_t size) { return size; }};
    case 3: return {small - 4, [=](int64_t, int64_t, int64_t) { return small - 4; }};
    default: break;
  }
  const Sample a = random_sample(random, depth - 1);
  const Sample b = random_sample(random, depth - 1);
  const auto with = [&](Index index, const std::function<int64_t(int64_t, int64_t, int64_t)>& join) {
    return Sample{std::move(index), [=](int64_t x, int64_t y, int64_t size) {
                    return join(a.value(x, y, size), b.value(x, y, size), size);
                  }};
  };
  switch (random() % 8) {
    case 0: return with(a.index + b.index, [](int64_t p, int64_t q, int64_t) { return p + q; });
    case 1:
      return with(a.index - (b.index * small),
                  [=](int64_t p, int64_t q, int64_t) { return p - (q * small); });
    case 2: return with(a.index * b.index, [](int64_t p, int64_t q, int64_t) { return p * q; });
    case 3: return with(a.index / small, [=](int64_t p, int64_t, int64_t) { return floor_div(p, small); });
    case 4:
      return with(a.index / (n * small),
                  [=](int64_t p, int64_t, int64_t size) { return floor_div(p, size * small); });
    case 5:
      return with(a.index % small,
                  [=](int64_t p, int64_t, int64_t) { return ((p % small) + small) % small; });
    case 6: return with(min(a.index, b.index), [](int64_t p, int64_t q, int64_t) { return std::min(p, q); });
    default: return with(max(a.index, b.index), [](int64_t p, int64_t q, int64_t) { return std::max(p, q); });
  }
}

TEST(Index, CanonicalFormsSimplificationAndBoundsKeepEveryValue) {
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    const Sample sample = random_sample(random, 3);
    const Shape extents{static_cast<int64_t>(1 + (random() % 6)), n};
    const Index simple = simplify(sample.index, extents);
    const Interval range = bounds(sample.index, whole_ranges(extents));
    const std::array size{static_cast<int64_t>(1 + (random() % 5))};
    for (int64_t x = 0; x < extents[0].constant_part(); ++x) {
      for (int64_t y = 0; y < size[0]; ++y) {
        const std::array point{x, y};
        const int64_t expected = sample.value(x, y, size[0]);
        ASSERT_EQ(evaluate(sample.index, {size, point}), expected) << to_string(sample.index);
        ASSERT_EQ(evaluate(simple, {size, point}), expected) << to_string(sample.index);
        ASSERT_LE(evaluate(range.low, {size}), expected) << to_string(sample.index);
        ASSERT_GE(evaluate(range.high, {size}), expected) << to_string(sample.index);
      }
    }
  }
}

TEST(Index, AQuotientAndItsRemainderCancel) {
  EXPECT_EQ((i / n * n) + (i % n), i);
  EXPECT_EQ(simplify(((i * n) + j) / n, Shape{8, n}), i);
  EXPECT_EQ(simplify(((i * n) + j) % n, Shape{8, n}), j);
}

TEST(Index, ASizeThatIsRoundedUpThroughItsNegativeCanDivide) {
  const Index padded = n + ((0 - n) % 7);
  EXPECT_EQ(padded, round_up(n, Index(7)));
  EXPECT_EQ(evaluate(i / padded, {.symbols = std::array<int64_t, 1>{9}, .axes = std::array<int64_t, 1>{30}}),
            2);
}

TEST(Index, AStrideExistsOnlyWhereItIsTheSameEverywhere) {
  EXPECT_EQ(stride_along((i * n * 3) + (j / 2), 0), n * 3);
  EXPECT_FALSE(stride_along((i * n) + (j / 2), 1));
  EXPECT_FALSE(stride_along(i * j, 0));
}

TEST(Index, RefusesSizesThatOverflow) { EXPECT_THROW(product(Shape(3, int64_t{1} << 30U)), UserError); }

}  // namespace
}  // namespace vitrail
