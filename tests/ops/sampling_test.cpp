#include <gtest/gtest.h>

#include <cmath>

#include "ops/grid_sample.h"
#include "ops/pooling.h"
#include "ops/resize.h"
#include "testing/operators.h"

namespace vitrail::testing {
namespace {

constexpr DType i64 = DType::i64;

TEST(Pooling, MaximaIgnorePaddingAndKeepNaN) {
  const std::vector<Literal> x{{{-3, -3, -5, NAN, NAN, -1, -7}}};
  const Window window{.strides = {2}, .before = {1}, .after = {1}};
  expect_values(x, [&](const Tensors& t) { return max_pool(t[0], {3}, window); }, {{-3, NAN, NAN, -1}});
  expect_values(x, [&](const Tensors& t) { return max_pool_indices(t[0], {3}, window); },
                {{0, 3, 4, 5}, {}, i64});
  expect_values(
      {counting({2, 2, 3})},
      [](const Tensors& t) { return max_pool_indices(t[0], {2, 2}, {}, PoolIndexing::whole_column_major); },
      {{3, 5, 9, 11}, {}, i64});
  expect_values({{{5, 6}}, {{3, 0}, {}, i64}}, [](const Tensors& t) { return max_unpool(t[0], t[1], {4}); },
                {{6, 0, 0, 5}});
}

TEST(Pooling, AveragesCountWhatTheyAreTold) {
  const Window window{.strides = {2}, .before = {1}, .after = {1}, .ceil_mode = true};
  const auto expect = [&](AverageSettings settings, const std::vector<double>& values) {
    expect_values({{{3, 6, 9, 12}}},
                  [&](const Tensors& t) { return average_pool(t[0], {3}, window, settings); }, {values});
  };
  expect({}, {4.5, 9, 12});
  expect({.count_padding = true}, {3, 9, 6});
  expect({.divisor = 1}, {9, 27, 12});
  expect_values({counting({5})}, [](const Tensors& t) { return adaptive_average_pool(t[0], {3}); },
                {{0.5, 2, 3.5}});
  expect_values({{{3, -4, 0}}}, [](const Tensors& t) { return lp_pool(t[0], {2}, {}, 2); }, {{5, 4}});
}

TEST(Pooling, IsSound) {
  const std::vector<Sizes> shapes{{-2, 3, -7, -8}};
  const Window window{{2, 3}, {1, 2}, {1}, {1}, true};
  expect_sound(shapes, [&](const Tensors& t) { return max_pool(t[0], {3, 2}, window); });
  expect_sound(shapes, [&](const Tensors& t) { return average_pool(t[0], {3, 2}, window); });
  expect_sound(shapes, [](const Tensors& t) { return adaptive_average_pool(t[0], {3, 11}); });
  expect_sound(shapes, [](const Tensors& t) { return adaptive_max_pool(t[0], {1, 3}); });
}

TEST(Resize, PlacesItsSamples) {
  const auto expect = [](const ResizeAxis& axis, const ResizeSettings& settings,
                         const std::vector<double>& values) {
    expect_values({counting({4})}, [&](const Tensors& t) { return resize(t[0], {axis}, settings); },
                  {values});
  };
  constexpr Interpolation linear = Interpolation::linear;
  expect({0, 8}, {}, {0, 0, 1, 1, 2, 2, 3, 3});
  expect({0, 2}, {}, {0, 2});
  expect({0, 2}, {.rounding = NearestRounding::half_up}, {1, 3});
  expect({0, 6}, upsample_settings(Interpolation::nearest), {0, 0, 1, 2, 2, 3});
  expect({0, 8}, {linear}, {0, 0.25, 0.75, 1.25, 1.75, 2.25, 2.75, 3});
  expect({0, 3}, upsample_settings(linear, true), {0, 1.5, 3});
  expect({0, 2, 0.6}, {linear}, {1.0 / 3, 2});
  expect({0, 2}, upsample_settings(linear, false, true), {5.0 / 7, 16.0 / 7});
  expect({0, 3, {}, 0.5, 1.5},
         {.interpolation = linear, .coordinates = CoordinateMode::crop, .extrapolation = 9}, {1.5, 3, 9});
  // The taps of the first sample are 0, 0, 1 and 2, with the weights -3, 19, 19 and -3 over 32.
  expect({0, 2}, {Interpolation::cubic}, {13.0 / 32, 83.0 / 32});
}

TEST(Resize, IsSound) {
  for (const ResizeSettings& settings : {ResizeSettings{}, upsample_settings(Interpolation::linear),
                                         upsample_settings(Interpolation::cubic, false, true)}) {
    expect_sound({{-2, -5, -9}},
                 [&](const Tensors& t) { return resize(t[0], {{1, t[0].size(1) * 2}, {2, 4}}, settings); });
  }
}

TEST(GridSample, PadsAsItIsTold) {
  const auto expect = [](GridSettings settings, const std::vector<double>& values) {
    // With aligned corners the positions are -1.5, 0.5 and 2.25.
    expect_values({{{10, 20, 40}, Sizes{1, 1, 3}}, {{-2.5, -0.5, 1.25}, Sizes{1, 3, 1}}},
                  [&](const Tensors& t) { return grid_sample(t[0], t[1], settings); }, {values});
  };
  expect({Interpolation::linear, GridPadding::zeros, true}, {0, 15, 30});
  expect({Interpolation::linear, GridPadding::border, true}, {10, 15, 40});
  expect({Interpolation::linear, GridPadding::reflection, true}, {30, 15, 35});
  expect({Interpolation::nearest, GridPadding::reflection, false}, {40, 10, 40});
  expect_sound(
      {{-2, 3, -4, 5}, {-2, 3, -6, 2}},
      [](const Tensors& t) { return grid_sample(t[0], t[1], {Interpolation::cubic}); }, false);
  expect_values({{{2, 1}, Sizes{1, 1, 2}}}, [](const Tensors& t) { return affine_grid(t[0], {2}, false); },
                {{0, 2}});
}

}  // namespace
}  // namespace vitrail::testing
