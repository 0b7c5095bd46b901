#include "driver/graphs.h"

#include <algorithm>

#include "models/gpt.h"
#include "ops/adamw.h"
#include "ops/autodiff.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// A graph that begins with a model's weights.
class ModelGraph {
 public:
  explicit ModelGraph(const GptConfig& model) : specs_(weight_specs(model)) {
    weights = add_inputs("");
    for (std::size_t i = 0; i < specs_.size(); ++i) by_name[specs_[i].name] = weights[i];
  }

  Tensors add_inputs(const std::string& suffix) {
    Tensors inputs;
    for (const WeightSpec& spec : specs_) {
      inputs.push_back(
          add_input(graph, spec.name + suffix, {DType::f32, Shape(spec.shape.begin(), spec.shape.end())}));
    }
    return inputs;
  }

  /// Adds a micro-batch, and returns its summed loss over `divisor`.
  Tensor add_loss(const StepSettings& settings, int64_t divisor) {
    const TensorType ids{DType::i32, {settings.micro_batch, settings.model.context}};
    const Tensor tokens = add_input(graph, "tokens", ids);
    return gpt_loss(settings.model, by_name, tokens, add_input(graph, "targets", ids),
                    1 / static_cast<double>(divisor));
  }

  Graph graph;
  Tensors weights;
  GptWeights by_name;

 private:
  std::vector<WeightSpec> specs_;
};

}  // namespace

Graph loss_graph(const StepSettings& settings) {
  ModelGraph m(settings.model);
  add_output(m.add_loss(settings, 1));
  return std::move(m.graph);
}

Graph gradient_graph(const StepSettings& settings) {
  ModelGraph m(settings.model);
  for (const Tensor& gradient :
       gradients(m.add_loss(settings, settings.micro_batch * settings.model.context), m.weights))
    add_output(gradient);
  return std::move(m.graph);
}

Graph accumulation_graph(const StepSettings& settings) {
  ModelGraph m(settings.model);
  const Tensor loss = m.add_loss(settings, settings.batch * settings.model.context);
  const Tensors totals = m.add_inputs(" gradient");
  const Tensor keep = add_input(m.graph, "keep", {DType::boolean, {}});
  const Tensors shares = gradients(loss, m.weights);
  m.graph.set_label("accumulation");
  for (std::size_t i = 0; i < shares.size(); ++i) {
    add_update(totals[i], elementwise({keep, totals[i], shares[i]},
                                      [](const Scalars& x) { return select(x[0], x[1], 0) + x[2]; }));
  }
  add_output(loss);
  return std::move(m.graph);
}

Graph step_graph(const StepSettings& settings) {
  ModelGraph m(settings.model);
  const Tensor loss = m.add_loss(settings, settings.batch * settings.model.context);
  Tensors totals = gradients(loss, m.weights);
  if (settings.batch > settings.micro_batch) {
    m.graph.set_label("accumulation");
    const Tensors earlier = m.add_inputs(" gradient");
    for (std::size_t i = 0; i < totals.size(); ++i)
      add_update(earlier[i], totals[i] = earlier[i] + totals[i]);
  }
  const Tensors first = m.add_inputs(" first moment");
  const Tensors second = m.add_inputs(" second moment");
  std::vector<AdamWParameter> parameters;
  for (std::size_t i = 0; i < totals.size(); ++i)
    parameters.push_back({m.weights[i], first[i], second[i], totals[i]});
  const Tensor step = add_input(m.graph, "step", {});
  const Tensor learning_rate = add_input(m.graph, "learning rate", {});
  add_output(loss);
  add_output(add_adamw_step(parameters, step, learning_rate, settings.optimizer));
  return std::move(m.graph);
}

Graph prediction_graph(const GptConfig& model) {
  ModelGraph m(model);
  const Index length = m.graph.add_symbol({"length", model.context});
  const Tensor tokens = reshape(add_input(m.graph, "tokens", {DType::i32, {length}}), {1, length});
  add_output(reshape(gpt_next_logits(model, m.by_name, tokens), {model.vocab}));
  return std::move(m.graph);
}

void append_by_weight(std::vector<HostTensor>& arguments, const std::vector<WeightSpec>& specs,
                      const NamedTensors& tensors) {
  for (const WeightSpec& spec : specs) {
    const auto found = tensors.find(spec.name);
    if (found == tensors.end()) reject("the tensor \"{}\" is missing", spec.name);
    arguments.push_back(found->second);
  }
}

HostTensor copy_rows(const HostTensor& batch, int64_t first, int64_t count) {
  HostTensor part(batch.type(), {count, batch.shape().at(1)});
  const std::size_t bytes = part.bytes().size();
  std::ranges::copy(batch.bytes().subspan(first * bytes / count, bytes), part.data());
  return part;
}

std::vector<HostTensor> model_arguments(const std::vector<WeightSpec>& specs, const NamedTensors& weights,
                                        const HostTensor& tokens, const HostTensor& targets) {
  std::vector<HostTensor> arguments;
  append_by_weight(arguments, specs, weights);
  arguments.insert(arguments.end(), {tokens, targets});
  return arguments;
}

}  // namespace vitrail
