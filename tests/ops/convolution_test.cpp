#include "ops/convolution.h"

#include <gtest/gtest.h>

#include "testing/operators.h"

namespace vitrail::testing {
namespace {

struct Geometry {
  const char* name;
  Sizes input;
  Sizes weight;
  ConvolutionSettings settings;  ///< With every list written out.
};

void PrintTo(const Geometry& geometry, std::ostream* out) { *out << geometry.name; }

std::vector<Geometry> geometries() {
  return {
      {"Plain", {-2, 3, -6, -5}, {4, 3, 3, 3}, {{{1, 1}, {1, 1}, {1, 1}, {1, 1}}}},
      {"Strided", {-2, 4, -7, -8}, {4, 2, 3, 3}, {{{2, 2}, {1, 1}, {1, 0}, {1, 2}}, 2}},
      {"StridedPoint", {1, 3, -6, 7}, {3, 3, 1, 1}, {{{2, 3}, {1, 1}, {0, 0}, {0, 0}}}},
      {"Depthwise", {1, 5, 9, -8}, {5, 1, 3, 2}, {{{1, 2}, {2, 3}, {2, 1}, {2, 0}}, 5}},
      {"SharedFactor", {-1, 2, -23}, {2, 2, 5}, {{{6}, {4}, {3}, {5}}}},
      {"Volume", {1, 2, 4, -5, 3}, {2, 2, 2, 3, 1}, {{{2, 1, 1}, {1, 1, 1}, {0, 1, 0}, {1, 1, 0}}}},
  };
}

class Convolution : public ::testing::TestWithParam<Geometry> {
 protected:
  /// The image position that `tap` reads for the response position `at`. Both follow two other indices.
  static Sizes source(Sizes at, const Sizes& tap) {
    const Window& window = GetParam().settings.window;
    for (std::size_t dim = 0; dim + 2 < at.size(); ++dim) {
      at[dim + 2] = (at[dim + 2] * window.strides[dim]) + (tap[dim + 2] * window.dilations[dim]) -
                    window.before[dim].constant_part();
    }
    return at;
  }
};

TEST_P(Convolution, MatchesItsDefinition) {
  const Geometry& g = GetParam();
  const std::vector<Sizes> shapes{g.input, g.weight, {g.weight[0]}};
  const Build build = [&](const Tensors& x) { return convolution(x[0], x[1], x[2], g.settings); };
  expect_reference(shapes, build, [&](const std::vector<HostTensor>& x, const Sizes& i) {
    double total = x[2].get(i[1]);
    for_each_index(g.weight, [&](const Sizes& tap) {
      Sizes at = source(i, tap);
      at[1] = (tap[0] / (g.weight[0] / g.settings.groups) * g.weight[1]) + tap[1];
      if (tap[0] == i[1]) total += element_at(x[0], at) * element_at(x[1], tap);
    });
    return total;
  });
  expect_sound(shapes, build);
}

TEST_P(Convolution, TransposedMatchesItsDefinition) {
  const Geometry& g = GetParam();
  Sizes input = g.input;
  input[1] = g.weight[0];
  const Build build = [&](const Tensors& x) {
    return transposed_convolution(x[0], x[1], {}, g.settings, {1});
  };
  expect_reference({input, g.weight}, build, [&](const std::vector<HostTensor>& x, const Sizes& i) {
    double total = 0;
    for_each_index(x[0].shape(), [&](const Sizes& from) {
      if (from[0] != i[0] || from[1] / (g.weight[0] / g.settings.groups) != i[1] / g.weight[1]) return;
      Sizes tap = source(from, Sizes(i.size(), 0));
      for (std::size_t dim = 2; dim < i.size(); ++dim) {
        const int64_t dilation = g.settings.window.dilations[dim - 2];
        if ((i[dim] - tap[dim]) % dilation != 0) return;
        tap[dim] = (i[dim] - tap[dim]) / dilation;
      }
      tap[0] = from[1];
      tap[1] = i[1] % g.weight[1];
      total += element_at(x[0], from) * element_at(x[1], tap);
    });
    return total;
  });
  expect_sound({input, g.weight}, build);
}

INSTANTIATE_TEST_SUITE_P(Geometries, Convolution, ::testing::ValuesIn(geometries()),
                         ::testing::PrintToStringParamName());

TEST(Convolutions, FewChannelsFillWholeGroups) {
  Random random(5);
  for (const DType type : {DType::f32, DType::bf16, DType::i8}) {
    for (const int64_t channels : {2, 3, 5}) {
      Graph graph;
      const Index width = graph.add_symbol({"width", 20});
      const Tensor x = add_input(graph, "x", {type, {2, channels, 9, width}});
      const Tensor weight = add_constant(graph, "w", random_tensor(random, type, {20, channels, 3, 5}, 3));
      add_output(convolution(x, weight, {}, {{{2, 1}, {1, channels - 1}, {1, 8}, {0, 8}}}));
      for (const CompileOptions& options : {uncached(), with_tiny_caches(uncached())})
        expect_agreement(graph, random_arguments(random, graph, {19}), options);
    }
  }
}

TEST(Convolutions, SumIntegersInI32) {
  expect_values({{{200, 255, 100}, Sizes{1, 1, 3}, DType::u8}, {{127, -128}, Sizes{1, 1, 2}, DType::i8}},
                [](const Tensors& x) { return convolution(x[0], x[1]); },
                {{-7240, 19585}, Sizes{1, 1, 2}, DType::i32});
}

TEST(Convolutions, OfferTheirGradients) {
  const std::vector<Literal> operands{
      {{1, 10}, Sizes{1, 1, 2}}, counting({1, 1, 5}), {{1, 2, 3}, Sizes{1, 1, 3}}};
  const auto gradients = [](const Tensors& x) {
    return convolution_gradients(x[0], x[1], x[2], {{.strides = {2}}});
  };
  expect_values(operands, [&](const Tensors& x) { return gradients(x).input; }, {{1, 2, 13, 20, 30}});
  expect_values(operands, [&](const Tensors& x) { return gradients(x).weight; }, {{20, 31, 42}});
  expect_values(operands, [&](const Tensors& x) { return gradients(x).bias; }, {{11}});
}

TEST(Convolutions, RefuseWhatDoesNotFit) {
  const auto refuse = [](const Sizes& weight, const ConvolutionSettings& settings, const char* message) {
    expect_refusal(
        {counting({1, 2, 4}), counting(weight)},
        [&](const Tensors& x) { return convolution(x[0], x[1], {}, settings); }, message);
  };
  refuse({1, 3, 1}, {}, "cannot take the input");
  refuse({3, 1, 1}, {.groups = 2}, "with 2 groups");
  refuse({1, 2, 5}, {}, "does not fit in");
  refuse({1, 2, 1}, {{.strides = {0}}}, "strides and dilations must be");
  refuse({1, 2, 1}, {{.strides = {1, 1}}}, "cannot have 2 strides");
}

}  // namespace
}  // namespace vitrail::testing
