#pragma once

#include "graph/interpreter.h"
#include "onnx/assumptions.h"

namespace vitrail::onnx {

/// No size is this large, and sums of such numbers are far from overflow.
inline constexpr int64_t largest_size = int64_t{1} << 48U;

/// A small tensor whose elements are known when the model is imported. Each is a constant, a whole number
/// that depends on dynamic sizes, or a fraction of such a number that is yet to be rounded.
struct KnownTensor {
  std::vector<int64_t> shape;
  std::vector<Scalar> elements;

  static KnownTensor from(const ExactTensor& tensor);
};

/// Empty unless a known element is a whole number within `largest_size`.
std::optional<Index> as_size(const Scalar& element);

/// A known element as a constant.
Scalar fixed(const Scalar& element, Assumptions& assume);

/// Runs a graph of primitives on known inputs, and returns its outputs. Sums, products and quotients of sizes
/// stay symbolic, as do rounded fractions. Comparisons are assumed, and any other function of a size fixes
/// it.
std::vector<KnownTensor> evaluate_known(const Graph& graph, const std::vector<KnownTensor>& inputs,
                                        Assumptions& assume);

}  // namespace vitrail::onnx
