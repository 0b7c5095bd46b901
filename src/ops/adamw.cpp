#include "ops/adamw.h"

#include <cmath>

#include "ops/elementwise.h"

namespace vitrail {
namespace {

Tensor sum_of_squares(std::span<const AdamWParameter> parameters) {
  if (parameters.size() > 1) {
    const std::size_t half = parameters.size() / 2;
    const Tensor first = sum_of_squares(parameters.first(half));
    return first + sum_of_squares(parameters.subspan(half));
  }
  const Tensor& g = parameters[0].gradient;
  return sum_over(g.graph(), {}, g.shape(), [&](const Axes&, const Axes& i) { return g.at(i) * g.at(i); });
}

/// 1 - beta^step, through tanh, which does not cancel when the power is close to 1.
Scalar bias_correction(double beta, const Scalar& step) {
  const Scalar half = tanh(step * (-0.5 * std::log(beta)));
  return 2 * half / (1 + half);
}

}  // namespace

Tensor add_adamw_step(std::span<const AdamWParameter> parameters, const Tensor& step,
                      const Tensor& learning_rate, const AdamWSettings& settings) {
  Graph& graph = step.graph();
  graph.set_label("gradient norm");
  const Tensor norm =
      elementwise(sum_of_squares(parameters), [](const Scalar& squares) { return sqrt(squares); });
  const Tensor clip = full(graph, {}, settings.clip > 0 ? minimum(settings.clip / (norm() + 1e-6), 1) : 1);

  graph.set_label("optimizer");
  const Tensor step_size = full(graph, {}, learning_rate() / bias_correction(settings.beta1, step()));
  const Tensor root_scale = full(graph, {}, 1 / sqrt(bias_correction(settings.beta2, step())));
  for (const AdamWParameter& p : parameters) {
    const Shape& shape = p.weight.shape();
    const auto gradient = [&](const Axes& i) { return p.gradient.at(i) * clip(); };
    const Tensor first = compute(graph, shape, [&](const Axes& i) {
      return (p.first_moment.at(i) * settings.beta1) + (gradient(i) * (1 - settings.beta1));
    });
    const Tensor second = compute(graph, shape, [&](const Axes& i) {
      return (p.second_moment.at(i) * settings.beta2) + (gradient(i) * gradient(i) * (1 - settings.beta2));
    });
    const Scalar decay = shape.size() >= 2 ? 1 - (learning_rate() * settings.weight_decay) : 1;
    const Tensor weight = compute(graph, shape, [&](const Axes& i) {
      return (p.weight.at(i) * decay) -
             (first.at(i) * step_size() / ((sqrt(second.at(i)) * root_scale()) + settings.epsilon));
    });
    add_update(p.first_moment, first);
    add_update(p.second_moment, second);
    add_update(p.weight, weight);
  }
  return norm;
}

}  // namespace vitrail
