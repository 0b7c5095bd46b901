#include "ops/normalization.h"

#include <fmt/format.h>

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/movement.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {
namespace {

Scalar with_gain(const Scalar& x, const Tensor& gain, const Axes& i) {
  return gain ? x * gain.broadcast_at(i) : x;
}

/// Gives the members of `Normalized`. The statistics lack the dimensions.
Tensors standardize(const Tensors& operands, const std::vector<int>& dims, double epsilon) {
  const Tensor& x = operands[0];
  const Tensor& bias = operands[2];
  Graph& graph = x.graph();
  const Folding rows(graph, x.shape(), dims);
  const auto average = [&](const Element& element) {
    const Tensor total = rows.sum(element);
    return compute(graph, total.shape(),
                   [&](const Axes& row) { return total.at(row) / real(rows.count(), x.element()); });
  };
  const Tensor mean = average([&](const Axes& i) { return x.at(i); });
  const auto centred = [&](const Axes& i) { return x.at(i) - mean.at(rows.rest(i)); };
  const Tensor variance = average([&](const Axes& i) { return centred(i) * centred(i); });
  const Tensor scale =
      compute(graph, mean.shape(), [&](const Axes& row) { return 1 / sqrt(variance.at(row) + epsilon); });
  const Tensor y = compute(graph, x.shape(), [&](const Axes& i) {
    const Scalar scaled = with_gain(centred(i) * scale.at(rows.rest(i)), operands[1], i);
    return cast(bias ? scaled + bias.broadcast_at(i) : scaled, x.element());
  });
  return {y, mean, scale, variance};
}

void require_channels(const Tensor& x, const Tensors& lists) {
  require_floats("the operand of a norm", x);
  if (x.rank() < 2) reject("{} has no channels", to_string(x.type()));
  for (const Tensor& list : lists) {
    if (list && list.shape() != Shape{x.size(1)})
      reject("{} does not have one element for each channel of {}", to_string(list.type()),
             to_string(x.type()));
  }
}

/// Gives a list, if present, the shape `channels` and a dimension of size 1 for each position of `x`.
Tensor across_positions(const Tensor& list, const Shape& channels, const Tensor& x) {
  return list ? reshape(list, join(channels, Shape(x.rank() - 2, 1))) : list;
}

/// Normalises `x`, whose channels are given the shape `channels`, and gives the statistics `shape`.
Normalized normalize_channels(const Tensor& x, const Shape& channels, const std::vector<int>& dims,
                              const Tensor& gain, const Tensor& bias, double epsilon, const Shape& shape) {
  const Normalized all =
      normalize(reshape(x, spliced(x.shape(), 1, channels)), dims, across_positions(gain, channels, x),
                across_positions(bias, channels, x), epsilon);
  return {reshape(all.output, x.shape()), reshape(all.mean, shape), reshape(all.inverse_deviation, shape),
          reshape(all.variance, shape)};
}

}  // namespace

Normalized normalize(const Tensor& x, const std::vector<int>& dims, const Tensor& gain, const Tensor& bias,
                     double epsilon) {
  require_floats("the operand of a norm", x);
  require_broadcast("a gain", gain, x.shape());
  require_broadcast("a bias", bias, x.shape());
  const std::vector<int> sorted = dimensions_of(x, dims);
  const Tensors results = apply_definition(
      fmt::format("normalize{{dims {}, epsilon {}}}", fmt::join(sorted, ", "), epsilon), {x, gain, bias},
      [=](const Tensors& operands) { return standardize(operands, sorted, epsilon); },
      [=](const Backward& backward) {
        const Tensors& g = backward.result_gradients;
        if (g[1] || g[2] || g[3]) reject("the statistics of a norm have no gradient");
        const Tensor& shift = backward.operands[2];
        const NormalizeGradients by =
            normalize_gradients(g[0], backward.operands[0], sorted, backward.operands[1], backward.results[1],
                                backward.results[2]);
        return Tensors{by.input, by.gain, shift ? sum_to_shape(g[0], shift.shape()) : shift};
      });
  const Shape shape = Folding(x.graph(), x.shape(), sorted).kept_shape();
  return {results[0], reshape(results[1], shape), reshape(results[2], shape), reshape(results[3], shape)};
}

NormalizeGradients normalize_gradients(const Tensor& gradient, const Tensor& x, const std::vector<int>& dims,
                                       const Tensor& gain, const Tensor& mean,
                                       const Tensor& inverse_deviation) {
  if (gradient.shape() != x.shape())
    reject("a norm of {} cannot have the gradient {}", to_string(x.type()), to_string(gradient.type()));
  require_broadcast("a gain", gain, x.shape());
  Graph& graph = x.graph();
  const Folding rows(graph, x.shape(), dimensions_of(x, dims));
  const Tensor centre = reshape(mean, rows.rest(x.shape()));
  const Tensor scale = reshape(inverse_deviation, centre.shape());
  const Element normal = [&](const Axes& i) {
    return (x.at(i) - centre.at(rows.rest(i))) * scale.at(rows.rest(i));
  };
  // Rounded, so that it cancels exactly against its own mean.
  const Element scaled = [&](const Axes& i) {
    return Scalar::apply(Op::rounded, {with_gain(gradient.at(i), gain, i)});
  };
  const Tensor shift = rows.sum(scaled);
  const Tensor slope = rows.sum([&](const Axes& i) { return scaled(i) * normal(i); });
  const Scalar share = 1 / real(rows.count(), x.element());
  const Tensor dx = compute(graph, x.shape(), [&](const Axes& i) {
    const Axes row = rows.rest(i);
    return (scaled(i) - (shift.at(row) * share) - (normal(i) * (slope.at(row) * share))) * scale.at(row);
  });
  if (!gain) return {dx, {}, {}};
  const Tensor products =
      compute(graph, x.shape(), [&](const Axes& i) { return gradient.at(i) * normal(i); });
  return {dx, sum_to_shape(products, gain.shape()), sum_to_shape(as_real(gradient), gain.shape())};
}

Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon) {
  return normalize(x, {-1}, gain, bias, epsilon).output;
}

Normalized rms_norm(const Tensor& x, const std::vector<int>& dims, const Tensor& gain, double epsilon) {
  require_floats("the operand of a norm", x);
  require_broadcast("a gain", gain, x.shape());
  const Tensor mean_square = reduce(x * x, Reduction::mean, dims);
  const Tensor scale = elementwise(mean_square, [&](const Scalar& e) { return 1 / sqrt(e + epsilon); });
  return {cast(gain ? x * scale * gain : x * scale, x.element()), {}, scale, mean_square};
}

Tensor lp_normalize(const Tensor& x, int dim, double p) {
  require_floats("the operand of a norm", x);
  return elementwise({x, vector_norm(as_real(x), {dim}, p)}, [&](const Scalars& e) {
    return cast(select(equal(e[1], 0), 0, e[0] / e[1]), x.element());
  });
}

Normalized group_norm(const Tensor& x, const Index& groups, const Tensor& gain, const Tensor& bias,
                      double epsilon) {
  require_channels(x, {gain, bias});
  if (is_below(groups, 1) || x.size(1) % groups != 0)
    reject("the channels of {} do not form {} groups", to_string(x.type()), to_string(groups));
  return normalize_channels(x, {groups, x.size(1) / groups}, dimension_range(2, x.rank() + 1), gain, bias,
                            epsilon, {x.size(0), groups});
}

Normalized instance_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon) {
  require_channels(x, {gain, bias});
  return normalize_channels(x, {x.size(1)}, dimension_range(2, x.rank()), gain, bias, epsilon,
                            take_first(x.shape(), 2));
}

Tensor batch_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon) {
  require_channels(x, {gain, bias, mean, variance});
  const Tensor deviation = elementwise(variance, [&](const Scalar& e) { return sqrt(e + epsilon); });
  const Tensor scale =
      gain ? gain / deviation : elementwise(deviation, [](const Scalar& e) { return 1 / e; });
  const Tensor centring = elementwise({mean, scale}, [](const Scalars& e) { return -e[0] * e[1]; });
  const Tensor shift = bias ? centring + bias : centring;
  const Shape channels{x.size(1)};
  return elementwise({x, across_positions(scale, channels, x), across_positions(shift, channels, x)},
                     [&](const Scalars& e) { return cast((e[0] * e[1]) + e[2], x.element()); });
}

Normalized training_batch_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon) {
  require_channels(x, {gain, bias});
  std::vector<int> dims = dimension_range(2, x.rank());
  dims.push_back(0);
  return normalize_channels(x, {x.size(1)}, dims, gain, bias, epsilon, {x.size(1)});
}

Tensor local_response_norm(const Tensor& x, const LocalResponseSettings& settings) {
  require_channels(x, {});
  const Window window{.before = {(settings.size - 1) / 2}, .after = {settings.size / 2}};
  const Tensor means =
      average_pool(move_dimension(x * x, 1, -1), {settings.size}, window, {.count_padding = true});
  return elementwise({x, move_dimension(means, -1, 1)}, [&](const Scalars& e) {
    return cast(e[0] * power(settings.bias + (e[1] * settings.alpha), -settings.beta), x.element());
  });
}

}  // namespace vitrail
