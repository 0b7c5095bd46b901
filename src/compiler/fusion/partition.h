#pragma once

#include "compiler/fusion/fuse.h"

namespace vitrail {

/// Groups of nodes that can be merged while the graph between the groups stays free of cycles.
/// A group is named by one of its nodes.
class Partition {
 public:
  explicit Partition(const PrimitiveGraph& source);

  int group_of(int node) const { return group_of_[node]; }
  const Group& nodes(int group) const { return nodes_[group]; }

  /// `groups` and every group on a path between two of them. Empty if those hold more than `most_nodes`.
  std::vector<int> closure(const std::vector<int>& groups, std::size_t most_nodes) const;

  /// Merges a closure, and returns the merged group.
  int merge(const std::vector<int>& groups);

  /// The groups in an order in which they can run, as close to the nodes' order as it can be.
  std::vector<Group> in_order() const;

 private:
  using Edges = std::vector<std::vector<int>>;

  /// The other groups that `edges` lead to from `groups`, through allowed ones and within their range of
  /// positions. Empty if the search meets more than `most`.
  template <class Filter>
  std::optional<std::vector<int>> reachable(const std::vector<int>& groups, const Edges& edges,
                                            std::size_t most, Filter allowed) const;

  Edges producers_;  ///< By node.
  Edges consumers_;
  std::vector<int> group_of_;
  std::vector<Group> nodes_;   ///< By group; empty for inputs and for names that are no longer used.
  std::vector<int> position_;  ///< By group: a topological order, kept up to date by each merge.
};

}  // namespace vitrail
