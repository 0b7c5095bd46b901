#include "compiler/fusion/partition.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>
#include <unordered_set>
#include <utility>

namespace vitrail {
namespace {

/// Groups with this many others on both sides of them are taken to be too far apart, which keeps fusion
/// linear.
constexpr std::size_t longest_search = 64;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
constexpr auto any_group = [](int) { return true; };

}  // namespace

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

template <class Filter>
std::optional<std::vector<int>> Partition::reachable(const std::vector<int>& groups, const Edges& edges,
                                                     std::size_t most, Filter allowed) const {
  const auto [first, last] = std::ranges::minmax(groups, {}, [&](int group) { return position_[group]; });
  std::unordered_set<int> seen(groups.begin(), groups.end());
  std::vector<int> found = groups;
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const int node : nodes_[found[next]]) {
      for (const int neighbour : edges[node]) {
        const int group = group_of_[neighbour];
        const bool in_range = position_[group] >= position_[first] && position_[group] <= position_[last];
        if (in_range && allowed(group) && seen.insert(group).second) found.push_back(group);
        if (found.size() > most) return std::nullopt;
      }
    }
  }
  found.erase(found.begin(), found.begin() + static_cast<int>(groups.size()));
  std::ranges::sort(found, {}, [&](int group) { return position_[group]; });
  return found;
}

std::vector<int> Partition::closure(const std::vector<int>& groups, std::size_t most_nodes) const {
  for (const auto& [outward, back] :
       {std::pair{&producers_, &consumers_}, std::pair{&consumers_, &producers_}}) {
    const std::optional<std::vector<int>> side = reachable(groups, *outward, longest_search, any_group);
    if (!side) continue;
    std::vector<int> closed =
        *reachable(groups, *back, unlimited, [&](int group) { return std::ranges::count(*side, group) > 0; });
    closed.insert(closed.begin(), groups.begin(), groups.end());
    std::size_t count = 0;
    for (const int group : closed) count += nodes_[group].size();
    return count <= most_nodes ? closed : std::vector<int>();
  }
  return {};
}

int Partition::merge(const std::vector<int>& groups) {
  // The ancestors, the merged group and the descendants share out their old positions, in that order.
  // If either side is empty, the other can stay where it is.
  const auto is_empty = [&](const Edges& edges) {
    return reachable(groups, edges, groups.size(), any_group).has_value();
  };
  const bool goes_first = is_empty(producers_);
  const bool both_move = !goes_first && !is_empty(consumers_);
  const std::vector<int> ancestors =
      both_move ? *reachable(groups, producers_, unlimited, any_group) : std::vector<int>();
  const std::vector<int> descendants =
      both_move ? *reachable(groups, consumers_, unlimited, any_group) : std::vector<int>();
  std::vector<int> positions;
  for (const auto* list : {&ancestors, &groups, &descendants}) {
    for (const int group : *list) positions.push_back(position_[group]);
  }
  std::ranges::sort(positions);
  const int merged = groups[0];
  for (std::size_t i = 0; i < ancestors.size(); ++i) position_[ancestors[i]] = positions[i];
  position_[merged] = positions[ancestors.size() + (goes_first ? 0 : groups.size() - 1)];
  for (std::size_t i = 0; i < descendants.size(); ++i) {
    position_[descendants[i]] = positions[ancestors.size() + groups.size() + i];
  }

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
