#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Tells which values are computed once, ahead of all runs: the constants, and what follows from them alone
/// without being far larger. It keeps up with a graph that grows.
class Constants {
 public:
  explicit Constants(const Graph& graph) : graph_(graph) {}

  bool contains(ValueId value);
  /// Whether the expression reads something, and only these values.
  bool cover(const Scalar& expression);

 private:
  bool folds(const Node& node) const;

  const Graph& graph_;
  std::vector<bool> is_constant_;  ///< By value.
};

}  // namespace vitrail
