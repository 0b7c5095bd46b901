#include "compiler/fusion/partition.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>

namespace vitrail {

Partition::Partition(const PrimitiveGraph& source) {
  const std::size_t count = source.primitives.size();
  producers_.resize(count);
  consumers_.resize(count);
  nodes_.resize(count);
  group_of_.resize(count);
  std::iota(group_of_.begin(), group_of_.end(), 0);
  position_ = group_of_;
  for (int node = 0; node < count; ++node) {
    if (source.primitives[node].kind != Primitive::Kind::input) nodes_[node] = {node};
    for (const ValueId operand : source.primitives[node].operands) {
      const int producer = source.graph.producer_index(operand);
      if (nodes_[producer].empty()) continue;
      producers_[node].push_back(producer);
      consumers_[producer].push_back(node);
    }
  }
}

std::vector<int> Partition::reachable(const std::vector<int>& groups, const Edges& edges) const {
  const auto [first, last] = std::ranges::minmax(groups, {}, [&](int group) { return position_[group]; });
  std::vector<bool> seen(nodes_.size());
  std::vector<int> found = groups;
  for (const int group : groups) seen[group] = true;
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const int node : nodes_[found[next]]) {
      for (const int neighbour : edges[node]) {
        const int group = group_of_[neighbour];
        if (seen[group] || position_[group] < position_[first] || position_[group] > position_[last])
          continue;
        seen[group] = true;
        found.push_back(group);
      }
    }
  }
  found.erase(found.begin(), found.begin() + static_cast<int>(groups.size()));
  std::ranges::sort(found, {}, [&](int group) { return position_[group]; });
  return found;
}

std::vector<int> Partition::closure(const std::vector<int>& groups, std::size_t most_nodes) const {
  std::vector<int> closed = groups;
  const std::vector<int> ancestors = reachable(groups, producers_);
  if (!ancestors.empty()) {
    const auto position = [&](int group) { return position_[group]; };
    std::ranges::set_intersection(ancestors, reachable(groups, consumers_), std::back_inserter(closed), {},
                                  position, position);
  }
  std::size_t count = 0;
  for (const int group : closed) count += nodes_[group].size();
  return count <= most_nodes ? closed : std::vector<int>();
}

int Partition::merge(const std::vector<int>& groups) {
  // The ancestors, the merged group and the descendants share out their old positions, in that order.
  const std::vector<int> ancestors = reachable(groups, producers_);
  const std::vector<int> descendants = ancestors.empty() ? std::vector<int>() : reachable(groups, consumers_);
  std::vector<int> positions;
  for (const auto* list : {&ancestors, &groups, &descendants}) {
    for (const int group : *list) positions.push_back(position_[group]);
  }
  std::ranges::sort(positions);
  const int merged = groups[0];
  for (std::size_t i = 0; i < ancestors.size(); ++i) position_[ancestors[i]] = positions[i];
  position_[merged] = positions[ancestors.size()];
  for (std::size_t i = 0; i < descendants.size(); ++i)
    position_[descendants[i]] = positions[ancestors.size() + groups.size() + i];

  for (const int group : std::span(groups).subspan(1)) {
    for (const int node : std::exchange(nodes_[group], {})) {
      group_of_[node] = merged;
      nodes_[merged].push_back(node);
    }
  }
  std::ranges::sort(nodes_[merged]);
  return merged;
}

std::vector<Group> Partition::in_order() const {
  std::vector<int> waiting(nodes_.size());
  for (int node = 0; node < nodes_.size(); ++node) {
    for (const int producer : producers_[node])
      waiting[group_of_[node]] += group_of_[producer] != group_of_[node] ? 1 : 0;
  }
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int group = 0; group < nodes_.size(); ++group) {
    if (!nodes_[group].empty() && waiting[group] == 0) ready.push(nodes_[group][0]);
  }
  std::vector<Group> order;
  while (!ready.empty()) {
    const int group = group_of_[ready.top()];
    ready.pop();
    for (const int node : order.emplace_back(nodes_[group])) {
      for (const int consumer : consumers_[node]) {
        const int next = group_of_[consumer];
        if (next != group && --waiting[next] == 0) ready.push(nodes_[next][0]);
      }
    }
  }
  return order;
}

}  // namespace vitrail
