#pragma once

#include "graph/graph.h"
#include "graph/number.h"

namespace vitrail {

/// A tensor in reference precision.
struct ExactTensor {
  DType type = DType::f32;
  std::vector<int64_t> shape;
  std::vector<Number> elements;

  static ExactTensor from(const HostTensor& tensor);
  double get(int64_t position) const { return elements[position].as_double(type); }
};

/// The reference meaning of a graph: f32 arithmetic is done in double, one element at a time. It returns
/// every output, updates included, and changes no input. A read outside a tensor is an InternalError.
std::vector<ExactTensor> interpret(const Graph& graph, std::span<const HostTensor> arguments);

/// The same on inputs that need not fit their element types. Constants are given too.
std::vector<ExactTensor> interpret(const Graph& graph, std::span<const ExactTensor> inputs,
                                   std::span<const int64_t> sizes);

}  // namespace vitrail
