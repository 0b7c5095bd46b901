#include "ops/movement.h"

#include <gtest/gtest.h>

#include "ops/indexing.h"
#include "ops/padding.h"
#include "ops/patches.h"
#include "ops/views.h"
#include "testing/operators.h"

namespace vitrail::testing {
namespace {

constexpr DType i64 = DType::i64;

TEST(Views, ReadTheRightElements) {
  const std::vector<Literal> x{counting({2, 3})};
  expect_values(x, [](const Tensors& t) { return strided_slice(t[0], 1, 2, 2, -2); }, {{2, 0, 5, 3}});
  expect_values(x, [](const Tensors& t) { return flip(t[0], {0, -1}); }, {{5, 4, 3, 2, 1, 0}});
  expect_values(x, [](const Tensors& t) { return tile(t[0], {1, 1, 2}); },
                {{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5}, Sizes{1, 2, 6}});
  expect_values(x, [](const Tensors& t) { return as_strided(t[0], {2, 2}, {1, 3}, 1); }, {{1, 4, 2, 5}});
  expect_values(x, [](const Tensors& t) { return diagonal(t[0], -1, 1, 0); }, {{1, 5}});
  expect_values(x, [](const Tensors& t) { return triangle(t[0], Triangle::upper, 1); }, {{0, 1, 2, 0, 0, 5}});
  expect_values(x, [](const Tensors& t) { return unfold(t[0], 1, 2, 1); },
                {{0, 1, 1, 2, 3, 4, 4, 5}, Sizes{2, 2, 2}});
  expect_values(x, [](const Tensors& t) { return iota(t[0].graph(), 3, i64, 7, -2); }, {{7, 5, 3}, {}, i64});
  const std::vector<Literal> two{counting({5}), {{8, 9}}};
  expect_values(two, [](const Tensors& t) { return replace_slice(t[0], t[1], 0, 1, 2); }, {{0, 8, 2, 9, 4}});
  expect_values(two, [](const Tensors& t) { return replace_strided(t[0], t[1], {3}, 1); }, {{0, 8, 2, 3, 9}});
}

TEST(Views, AreSound) {
  expect_sound({{-2, -7, 4}}, [](const Tensors& t) {
    const Tensor odd = strided_slice(t[0], 1, t[0].size(1) - 1, (t[0].size(1) + 1) / 2, -2);
    return tile(reshape(odd, {odd.size(0), 1, odd.size(1), 2, 2}), {1, 2, 1, 3, 1});
  });
}

TEST(Concatenation, TakesHundredsOfParts) {
  expect_values(
      {counting({2, 300})},
      [](const Tensors& t) {
        Tensors columns;
        for (int column = 300; column-- > 0;) columns.push_back(slice(t[0], 1, column, 1));
        return flip(concatenate(columns, 1), {1});
      },
      counting({2, 300}));
}

TEST(Padding, RepeatsByItsMode) {
  const auto expect = [](PadMode mode, int before, int after, const std::vector<double>& values) {
    expect_values({{{1, 2, 3}}, {{9}}},
                  [&](const Tensors& t) { return pad(t[0], {before}, {after}, mode, t[1]); }, {values});
    expect_sound({{-2, -3, -4}}, [&](const Tensors& t) { return pad(t[0], {before, 1}, {after, 2}, mode); });
  };
  expect(PadMode::constant, 2, -1, {9, 9, 1, 2});
  expect(PadMode::edge, -1, 2, {2, 3, 3, 3});
  expect(PadMode::wrap, 4, 1, {3, 1, 2, 3, 1, 2, 3, 1});
  expect(PadMode::reflect, 2, 1, {3, 2, 1, 2, 3, 2});
  expect(PadMode::reflect, 0, 5, {1, 2, 3, 2, 1, 2, 3, 2});
}

TEST(Patches, MoveBetweenImagesAndColumns) {
  expect_values({counting({1, 4})},
                [](const Tensors& t) { return image_to_columns(t[0], {2}, {.before = {1}}); },
                {{0, 0, 1, 2, 0, 1, 2, 3}, Sizes{2, 4}});
  expect_values({counting({2, 3})}, [](const Tensors& t) { return columns_to_image(t[0], {4}, {2}); },
                {{0, 4, 6, 5}, Sizes{1, 4}});
  expect_values({counting({2, 1, 3})}, [](const Tensors& t) { return unfold_gradient(t[0], 0, 6, 2); },
                {{0, 1, 5, 4, 5, 0}, Sizes{6, 1}});
  expect_values({counting({8, 1, 1})},
                [](const Tensors& t) { return depth_to_space(t[0], 2, BlockOrder::block_major); },
                {{0, 2, 4, 6, 1, 3, 5, 7}, Sizes{2, 2, 2}});
  for (const BlockOrder order : {BlockOrder::block_major, BlockOrder::channel_major}) {
    expect_values(
        {counting({8, 2, 3})},
        [&](const Tensors& t) { return space_to_depth(depth_to_space(t[0], 2, order), 2, order); },
        counting({8, 2, 3}));
  }
}

TEST(Gathers, ReadTheRightElements) {
  const std::vector<Literal> x{counting({2, 3}), {{1, -1, 0, 1}, Sizes{2, 2}, DType::i32}};
  expect_values(x, [](const Tensors& t) { return gather(t[0], t[1], 1); },
                {{1, 2, 0, 1, 4, 5, 3, 4}, Sizes{2, 2, 2}});
  expect_values(x, [](const Tensors& t) { return gather_elements(t[0], t[1], 1); }, {{1, 2, 3, 4}});
  expect_values(x, [](const Tensors& t) { return gather_nd(t[0], t[1]); }, {{5, 1}});
  expect_values({counting({2, 3}), {{2, 0}, Sizes{2, 1}, i64}},
                [](const Tensors& t) { return gather_nd(t[0], t[1], 1); }, {{2, 3}});
  // Indices that are apart put their dimension first.
  expect_values({counting({2, 3, 2}), {{1, 0}, {}, i64}},
                [](const Tensors& t) { return gather_indexed(t[0], {t[1], {}, t[1]}); },
                {{7, 9, 11, 0, 2, 4}, Sizes{2, 3}});
}

TEST(Gathers, AreSound) {
  const auto indices = [](const Tensor& like, const Shape& shape) {
    return compute(like.graph(), shape,
                   [&](const Axes& i) { return Scalar::index(ravel(i, shape) * 2 % 5 - 2); });
  };
  expect_sound({{-2, -5, 3}}, [&](const Tensors& t) { return gather(t[0], indices(t[0], {2, 4}), 1); });
  expect_sound({{-2, -5, 3}}, [&](const Tensors& t) {
    return gather_elements(t[0], indices(t[0], {t[0].size(0), 4, 7}), 2);
  });
}

TEST(Scatters, CombineInOrder) {
  const std::vector<Literal> x{counting({2, 3}), {{2, -1}, {}, i64}, {{7, 3, 4, 8}, Sizes{2, 2}}};
  const auto expect = [&](ScatterCombine combine, double first, double second) {
    expect_values(x, [&](const Tensors& t) { return scatter(t[0], t[1], t[2], 1, combine); },
                  {{0, 1, first, 3, 4, second}});
  };
  expect({}, 3, 8);
  expect(Op::add, 12, 17);
  expect(Op::multiply, 42, 160);
  expect(Op::min, 2, 4);
  expect(Op::max, 7, 8);
  expect_values({counting({2, 3}), {{1, 0}, Sizes{1, 2}, i64}, {{7, 8, 9}, Sizes{1, 3}}},
                [](const Tensors& t) { return scatter_elements(t[0], t[1], t[2], 0); }, {{0, 8, 2, 7, 4, 5}});
  expect_values({counting({2, 3}), {{-1}, {}, i64}, {{7, 8, 9}}},
                [](const Tensors& t) { return scatter_nd(t[0], t[1], t[2]); }, {{0, 1, 2, 7, 8, 9}});
}

TEST(Indices, OutOfRangeFailTheRun) {
  const auto operands = [](double index) {
    return std::vector{counting({2, 3}), Literal{{0, index}, {}, i64}};
  };
  const char* message = "the node: an index is out of range for a dimension of size 3";
  expect_refusal(operands(3), [](const Tensors& t) { return gather(t[0], t[1], 1); }, message);
  expect_refusal(operands(-4), [](const Tensors& t) { return gather(t[0], t[1], 1); }, message);
  expect_refusal(
      operands(-1), [](const Tensors& t) { return gather(t[0], t[1], 1, IndexRange::from_zero); }, message);
  expect_values(operands(3),
                [](const Tensors& t) {
                  return scatter(t[0], t[1], slice(t[0], 1, 1, 2), 1, {}, IndexRange::unchecked);
                },
                {{1, 1, 2, 4, 4, 5}});
}

}  // namespace
}  // namespace vitrail::testing
