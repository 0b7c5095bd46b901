#include "ops/normalization.h"

#include "onnx/operators/operands.h"
#include "ops/functions.h"
#include "ops/likelihood.h"
#include "ops/reduction.h"
#include "ops/softmax.h"

namespace vitrail::onnx {
namespace {

double epsilon(const Call& call) { return call.real("epsilon", 1e-5F); }

/// Before opset 13, these operators joined all the dimensions from the axis on.
auto along_axis(Tensor (*function)(const Tensor&, int)) {
  return [function](const Call& call) {
    const Tensor x = floats(call.input(0));
    if (call.opset >= 13) return function(x, axis_of(call, x, -1));
    const int dim = axis_of(call, x, 1);
    const Shape joined =
        join(drop_last(x.shape(), x.rank() - dim), {product(std::span(x.shape()).subspan(dim))});
    return reshape(function(reshape(x, joined), dim), x.shape());
  };
}

/// The standard defines Softmax as five operators, and in f16 the rounding between them shows.
Tensor standard_softmax(const Tensor& x, int dim) {
  if (x.element() != DType::f16) return softmax(x, dim);
  const auto half = [](const Scalar& y) { return cast(y, DType::f16); };
  const Tensor powers = elementwise({x, reduce(x, Reduction::max, {dim})},
                                    [&](const Scalars& y) { return half(exp(half(y[0] - y[1]))); });
  return elementwise({powers, reduce(widened(powers), Reduction::sum, {dim})}, [&](const Scalars& y) {
    return half(y[0] / select(is_inf(half(y[1])), y[1], half(y[1])));
  });
}

Tensor hardmax(const Tensor& x, int dim) {
  const Tensor winners = arg_extreme(x, Reduction::max, dim);
  return compute(x.graph(), x.shape(), [&](const Axes& i) {
    return cast(equal(winners.broadcast_at(i), Scalar::index(i[dim])), x.element());
  });
}

std::vector<int> trailing_dimensions(const Call& call, const Tensor& x) {
  return dimension_range(axis_of(call, x, -1), x.rank());
}

Tensors layer_normalization(const Call& call) {
  const Tensor x = floats(call.input(0));
  const Normalized result =
      normalize(x, trailing_dimensions(call, x), broadcastable(call, call.input(1), x.shape()),
                broadcastable(call, call.optional_input(2), x.shape()), epsilon(call));
  const DType stash = call.element("stash_type", DType::f32);
  return {result.output, cast(result.mean, stash), cast(result.inverse_deviation, stash)};
}

Tensor rms_normalization(const Call& call) {
  const Tensor x = floats(call.input(0));
  const Tensor gain = broadcastable(call, call.input(1), x.shape());
  return cast(rms_norm(x, trailing_dimensions(call, x), gain, epsilon(call)).output, gain.element());
}

Tensor per_channel(const Call& call, int position, const Tensor& x) {
  return conform(call, floats(call.input(position)), {x.size(1)});
}

Tensors batch_normalization(const Call& call) {
  const Tensor given = floats(call.input(0), 1);
  const Tensor x = given.rank() == 1 ? unsqueezed(given, 1) : given;
  const Tensor gain = per_channel(call, 1, x);
  const Tensor bias = per_channel(call, 2, x);
  const Tensor mean = per_channel(call, 3, x);
  const Tensor variance = per_channel(call, 4, x);
  if (call.opset >= 14 ? !call.flag("training_mode") : call.output_count() == 1)
    return {reshape(batch_norm(x, gain, bias, mean, variance, epsilon(call)), given.shape())};
  const Normalized result = training_batch_norm(x, gain, bias, epsilon(call));
  const double momentum = call.real("momentum", 0.9F);
  const auto updated = [&](const Tensor& old, const Tensor& current) {
    return map(call, {old, current}, old.element(),
               [&](const Scalars& y) { return (y[0] * momentum) + (y[1] * (1 - momentum)); });
  };
  return {reshape(result.output, given.shape()), updated(mean, result.mean),
          updated(variance, result.variance), cast(result.mean, x.element()),
          cast(result.inverse_deviation, x.element())};
}

Tensor instance_normalization(const Call& call) {
  const Tensor x = floats(call.input(0), 2);
  return instance_norm(x, per_channel(call, 1, x), per_channel(call, 2, x), epsilon(call)).output;
}

Tensor group_normalization(const Call& call) {
  const int64_t groups = positive(call, "num_groups");
  const Index members = divided(call, floats(call.input(0), 2).size(1), groups);
  const Tensor x = conform(call, call.input(0), 1, members * groups);
  // Before opset 21 there was one gain and one bias for each group.
  const auto parameter = [&](int position) {
    if (call.opset >= 21) return per_channel(call, position, x);
    const Tensor by_group = conform(call, call.input(position), {groups});
    return compute(call.graph, {x.size(1)}, [&](const Axes& i) { return by_group(i[0] / members); });
  };
  return group_norm(x, groups, parameter(1), parameter(2), epsilon(call)).output;
}

Tensor mean_variance_normalization(const Call& call) {
  const Tensor x = widened(floats(call.input(0)));
  std::vector<int> dims =
      dimensions(call.has("axes") ? call.integers("axes") : std::vector<int64_t>{0, 2, 3}, x.rank());
  if (dims.empty()) dims = dimension_range(0, x.rank());
  return map(call, {x, reduce(x, Reduction::mean, dims), variance(x, dims)}, call.input(0).element(),
             [&](const Scalars& y) { return (y[0] - y[1]) / (sqrt(y[2]) + call.real("epsilon", 1e-9F)); });
}

Tensor lp_normalization(const Call& call) {
  const Tensor x = floats(call.input(0));
  return lp_normalize(x, axis_of(call, x, -1), static_cast<double>(positive(call, "p", 2)));
}

Tensor local_response(const Call& call) {
  return local_response_norm(floats(call.input(0), 2), {positive(call, "size"), call.real("alpha", 1e-4F),
                                                        call.real("beta", 0.75), call.real("bias", 1)});
}

Tensor loss_of(const Call& call, const Tensor& log_probabilities) {
  LikelihoodSettings settings{call.choice<LossReduction>(
      "reduction",
      {{"mean", LossReduction::mean}, {"sum", LossReduction::sum}, {"none", LossReduction::none}})};
  if (call.has("ignore_index") && !call.attribute("ignore_index").integers.empty())
    settings.ignored = call.attribute("ignore_index").integers[0];
  Shape shape = log_probabilities.shape();
  shape.erase(shape.begin() + 1);
  const Tensor weights = conform(call, call.optional_input(2), {log_probabilities.size(1)});
  const Loss loss =
      negative_log_likelihood(log_probabilities, conform(call, call.input(1), shape), weights, settings);
  return cast(loss.loss, call.input(0).element());
}

Tensors cross_entropy_loss(const Call& call) {
  const Tensor log_probabilities = log_softmax(widened(floats(call.input(0), 2)), 1);
  return {loss_of(call, log_probabilities), cast(log_probabilities, call.input(0).element())};
}

}  // namespace

OperatorRows normalization_rows() {
  return {
      {"Softmax", 1, along_axis(standard_softmax)},
      {"LogSoftmax", 1, along_axis(log_softmax)},
      {"Hardmax", 1, along_axis(hardmax)},
      {"LayerNormalization", 17, layer_normalization},
      {"RMSNormalization", 23, rms_normalization},
      {"BatchNormalization", 7, batch_normalization},
      {"InstanceNormalization", 1, instance_normalization},
      {"GroupNormalization", 18, group_normalization},
      {"MeanVarianceNormalization", 9, mean_variance_normalization},
      {"LpNormalization", 1, lp_normalization},
      {"LRN", 1, local_response},
      {"NegativeLogLikelihoodLoss", 12,
       [](const Call& call) { return loss_of(call, floats(call.input(0), 2)); }},
      {"SoftmaxCrossEntropyLoss", 12, cross_entropy_loss},
  };
}

}  // namespace vitrail::onnx
