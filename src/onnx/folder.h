#pragma once

#include <unordered_map>
#include <unordered_set>

#include "graph/tensor.h"
#include "onnx/known_tensor.h"

namespace vitrail::onnx {

/// A shape depends on an argument's elements, and the import has no examples.
struct NeedsExamples : std::exception {};

/// Finds the elements of small values of a graph that is being built, such as shapes, by evaluating the nodes
/// that give them. So an operator needs no rule of its own to take part in shape arithmetic.
class Folder {
 public:
  /// The graph's first values are its arguments. `examples` has one for each, or none.
  Folder(const Graph& graph, std::span<const HostTensor> examples, Assumptions& assume)
      : graph_(graph), examples_(examples), assume_(assume) {}

  /// Assumes what it must, the elements of small arguments included. Rejects a value that depends on a large
  /// tensor.
  const KnownTensor& require(const Tensor& value);
  /// Null if finding the elements would take a new assumption, or much work.
  const KnownTensor* find(const Tensor& value);

 private:
  /// The nodes to evaluate for a value, without those that are `left_out` or needed only by them.
  std::set<int> missing_nodes(ValueId value, const std::unordered_set<int>& left_out) const;
  bool is_small(const Graph& graph, const Node& node, int64_t most_points) const;
  /// Empty if that is too much work.
  std::optional<std::vector<KnownTensor>> evaluate(const Node& node, int64_t most_points,
                                                   Assumptions& assume) const;
  void remember(const Node& node, std::vector<KnownTensor> results);

  const Graph& graph_;
  std::span<const HostTensor> examples_;
  Assumptions& assume_;
  std::unordered_map<ValueId, KnownTensor> known_;
  std::unordered_set<int> unknown_;  ///< The nodes at which `find` has failed, so that it tries each once.
};

}  // namespace vitrail::onnx
