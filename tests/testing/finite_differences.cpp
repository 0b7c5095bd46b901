#include "testing/finite_differences.h"

#include <gtest/gtest.h>

#include "ops/autodiff.h"

namespace vitrail::testing {

Graph with_gradients(Graph graph) {
  Tensors variables;
  for (const ValueId input : graph.inputs()) {
    if (graph.type(input).element == DType::f32) variables.emplace_back(graph, input);
  }
  for (const Tensor& gradient : gradients({graph, graph.outputs()[0].value}, variables)) add_output(gradient);
  return graph;
}

void expect_gradients_match_differences(const Graph& graph, const std::vector<HostTensor>& arguments,
                                        Random& random) {
  constexpr double step = 1e-7;
  const std::vector<int64_t> sizes = bind_sizes(signature_of(graph), arguments);
  std::vector<ExactTensor> inputs;
  for (const HostTensor& tensor : arguments) inputs.push_back(ExactTensor::from(tensor));
  const std::vector<ExactTensor> outputs = interpret(with_gradients(graph), inputs, sizes);

  auto gradient = outputs.begin() + 1;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (inputs[position].type != DType::f32) continue;
    const HostTensor direction = random_tensor(random, DType::f32, inputs[position].shape);
    const auto moved = [&](double distance) {
      std::vector<ExactTensor> nearby = inputs;
      for (int64_t i = 0; i < direction.size(); ++i)
        nearby[position].elements[i].real += distance * direction.get(i);
      return interpret(graph, nearby, sizes)[0].get(0);
    };
    double slope = 0;
    for (int64_t i = 0; i < direction.size(); ++i) slope += gradient->get(i) * direction.get(i);
    EXPECT_NEAR(slope, (moved(step) - moved(-step)) / (2 * step), 1e-5 * (1 + std::abs(slope)))
        << "input " << position;
    ++gradient;
  }
}

}  // namespace vitrail::testing
