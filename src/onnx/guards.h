#pragma once

#include <map>
#include <set>

#include "graph/graph.h"

namespace vitrail::onnx {

/// What an imported graph takes for granted about its arguments.
struct Guards {
  /// Of each argument. A dimension is a constant, or one symbol, which is at least 1.
  std::vector<TensorType> types;
  std::set<Index> zero;
  std::set<Index> nonzero;
  std::set<Index> nonnegative;
  std::map<int, HostTensor> values;  ///< By position, the arguments whose elements are built into the graph.

  /// Whether the graph gives the model's results on these arguments. It allocates nothing and never throws.
  bool accept(std::span<const HostTensor> arguments) const;
};

}  // namespace vitrail::onnx
