#include <gtest/gtest.h>

#include "graph/print.h"
#include "graph/transform.h"
#include "ops/autodiff.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "ops/resize.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

/// Chains of windows, with the branches, reshapes and constants that decide layouts and halos.
class NetworkMaker {
 public:
  NetworkMaker(Graph& graph, Random& random) : graph_(graph), random_(random) {}

  void make() {
    const Index varying = graph_.add_symbol({"size", pick({2, 9, 14})});
    Shape shape{pick({1, 1, 2}), pick({3, 8, 16, 20})};
    for (int64_t dim = pick({1, 2, 2, 2, 3}); dim > 0; --dim) shape.push_back(pick({1, 4, 7, 12}));
    if (shape.size() < 5) shape[2] = pick({5, 14, 23});
    if (chance(3)) shape[pick({0, 2})] = varying;
    add_input(graph_, "gives the size", {DType::f32, {varying}});
    frozen_ = !chance(3);
    Tensor x = add_input(graph_, "x", {DType::f32, shape});
    for (int64_t layers = pick({2, 3, 5}); layers > 0; --layers) {
      x = layer(x);
      if (chance(8)) add_output(x);
    }
    add_output(x);
    if (frozen_ || weights_.empty()) return;
    for (const Tensor& gradient : gradients(x, weights_)) add_output(gradient);
  }

 private:
  int64_t pick(std::initializer_list<int64_t> options) { return options.begin()[random_() % options.size()]; }
  bool chance(unsigned one_in) { return random_() % one_in == 0; }

  Tensor weight(const Shape& shape) {
    if (!frozen_) return weights_.emplace_back(add_input(graph_, "weight", {DType::f32, shape}));
    return add_constant(graph_, "weight", random_tensor(random_, DType::f32, evaluate(shape, {}), 0.3));
  }

  /// Its padding keeps every size above zero.
  Window window(const Shape& kernel, bool keeps_size) {
    Window made;
    for (const Index& taps : kernel) {
      made.strides.push_back(keeps_size ? 1 : pick({1, 1, 2, 3}));
      made.dilations.push_back(pick({1, 1, 1, 2}));
      const Index reach = (taps - 1) * made.dilations.back();
      made.before.push_back(chance(4) ? reach : reach / 2);
      made.after.push_back(reach - made.before.back());
    }
    return made;
  }

  Shape kernel_for(const Tensor& x) {
    const int64_t usual = pick({1, 3, 3});
    Shape kernel;
    for (int dim = 2; dim < x.rank(); ++dim) kernel.push_back(chance(5) ? pick({1, 2, 5}) : usual);
    return kernel;
  }

  Tensor convolved(const Tensor& x, bool keeps_shape) {
    const int64_t channels = x.size(1).constant_part();
    int64_t groups = pick({1, 1, 1, 2, channels / 4, channels});
    if (groups == 0 || channels % groups != 0) groups = 1;
    const int64_t outputs =
        keeps_shape ? channels : groups * (groups > 2 ? pick({1, 1, 4}) : pick({2, 8, 16, 20}));
    const Shape kernel = kernel_for(x);
    const ConvolutionSettings settings{window(kernel, keeps_shape), groups};
    return convolution(x, weight(join({outputs, channels / groups}, kernel)),
                       chance(2) ? weight({outputs}) : Tensor(), settings);
  }

  Tensor through_rows(const Tensor& x) {
    const Index positions = product(std::span(x.shape()).subspan(2));
    const Tensor rows = transpose(reshape(x, {x.size(0), x.size(1), positions}), {0, 2, 1});
    return reshape(transpose(linear(rows, weight({x.size(1), x.size(1)})), {0, 2, 1}), x.shape());
  }

  Tensor layer(const Tensor& x) {
    const auto squash = [](const Tensor& y) {
      return elementwise(y, [](const Scalar& e) { return tanh(e); });
    };
    const Shape kernel = kernel_for(x);
    switch (random_() % 14) {
      case 0: return x + convolved(squash(convolved(x, true)), true);
      case 1: return concatenate({convolved(x, true), convolved(x, true)}, 1);
      case 2: return frozen_ ? max_pool(x, Shape(x.rank() - 2, 3), {{pick({1, 2})}, {}, {1}, {1}}) : x;
      case 3: return average_pool(x, kernel, window(kernel, false), {.count_padding = true});
      case 4: return x - reduce(x, Reduction::mean, {static_cast<int>(pick({1, 2}))});
      case 5: return through_rows(x);
      case 6: {
        const Shape taps(x.rank() - 2, pick({2, 3}));
        const Window upward{.strides = {x.rank() == 5 ? 1 : 2}};
        return transposed_convolution(x, weight(join({x.size(1), pick({3, 16})}, taps)), {}, {upward});
      }
      case 7: return slice(x, 2, pick({-1, 1}), x.size(2));
      case 8: return squash(convolved(x, false));
      case 9: {
        const Interpolation kind = chance(2) ? Interpolation::nearest : Interpolation::linear;
        return resize(x, {{x.rank() - 1, x.size(-1) * 2}}, upsample_settings(kind));
      }
      case 10: return concatenate({x, squash(x), slice(x, 2, 0, pick({1, 3}))}, 2);
      default: return elementwise(convolved(x, false), [](const Scalar& e) { return (e * 0.5) + 0.1; });
    }
  }

  Graph& graph_;
  Random& random_;
  bool frozen_ = true;
  Tensors weights_;
};

/// The interpreter takes about a tenth of a microsecond for each.
int64_t point_count(const Graph& graph) {
  const Graph lowered = lower(graph);
  int64_t points = 0;
  for (const Node& node : lowered.nodes()) {
    if (const auto* compute = std::get_if<Compute>(&node.operation))
      points += evaluate(product(compute->extents), {.symbols = graph.typical_sizes()});
  }
  return points;
}

Graph random_network(Random& random) {
  while (true) {
    Graph graph;
    NetworkMaker(graph, random).make();
    if (point_count(graph) < 600'000) return graph;
  }
}

void check_random_networks(const std::string& target, int usual_count) {
  const auto [first, count] = seed_range(usual_count);
  for (int seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const Graph graph = random_network(random);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(graph));
    CompileOptions options = uncached({.threads = 1 + (seed % 3), .target = target});
    if (seed % 5 < 2) options.winograd = Winograd::wherever_possible;
    Program program(graph, seed % 4 == 0 ? options : with_tiny_caches(options));
    const auto size = static_cast<int64_t>(1 + (random() % (2 * graph.symbols()[0].typical)));
    expect_agreement(graph, program, random_arguments(random, graph, {size}), 1e-4);
  }
}

TEST(RandomNetworks, AgreeWithTheInterpreter) { check_random_networks("", 100); }

TEST(RandomNetworks, AgreeWithTheInterpreterOnAvx2) {
  if (!host_can_run(host_machine({.target = "avx2"}))) GTEST_SKIP() << "this processor has no AVX2";
  check_random_networks("avx2", 40);
}

}  // namespace
}  // namespace vitrail::testing
