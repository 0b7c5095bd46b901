#pragma once

#include "testing/agreement.h"

namespace vitrail::testing {

/// Checks autodiff on a graph whose only output is a scalar: along a random direction in each f32 input, the
/// gradient matches a central difference, both from the interpreter.
void expect_gradients_match_differences(const Graph& graph, const std::vector<HostTensor>& arguments,
                                        Random& random);

/// The graph with the gradient of its first output by each f32 input as further outputs.
Graph with_gradients(Graph graph);

}  // namespace vitrail::testing
