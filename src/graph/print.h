#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Axes print as i0, i1, ..., dynamic sizes as s0, s1, ..., and values as %0, %1, ...
/// A subexpression with several uses is named once, after "where".
std::string to_string(const Scalar& scalar);
std::string to_string(const TensorType& type);
std::string to_string(const Graph& graph, const Node& node);
std::string to_string(const Graph& graph);

}  // namespace vitrail
