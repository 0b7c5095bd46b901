#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "onnx/flat_graph.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

/// A body may read any value of the graphs around it.
void add_reads(const FlatNode& node, std::vector<Slot>& reads) {
  reads.insert(reads.end(), node.inputs.begin(), node.inputs.end());
  for (const Body& body : node.bodies) {
    for (const FlatNode& inner : body.nodes) add_reads(inner, reads);
    reads.insert(reads.end(), body.outputs.begin(), body.outputs.end());
  }
}

struct Visit {
  int node = 0;
  std::vector<Slot> pending;
};

[[noreturn]] void reject_cycle(const std::vector<FlatNode>& nodes, const std::vector<Visit>& path,
                               int first) {
  constexpr std::size_t most_names = 8;
  std::vector<std::string> names{describe(nodes[first])};
  for (auto visit = path.rbegin(); visit->node != first; ++visit)
    names.push_back(describe(nodes[visit->node]));
  if (names.size() > most_names) {
    names.resize(most_names);
    names.back() = "...";
  }
  reject("the graph has a cycle: {} -> {}", fmt::join(names, " -> "), names[0]);
}

}  // namespace

void sort_nodes(std::vector<FlatNode>& nodes) {
  std::unordered_map<Slot, int> producers;
  for (int node = 0; node < nodes.size(); ++node) {
    for (const Slot output : nodes[node].outputs) producers[output] = node;
  }
  producers.erase(absent);

  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(nodes.size(), State::unseen);
  std::vector<FlatNode> sorted;
  std::vector<Visit> path;
  const auto visit = [&](int node) {
    if (states[node] == State::open) reject_cycle(nodes, path, node);
    if (states[node] == State::done) return;
    states[node] = State::open;
    add_reads(nodes[node], path.emplace_back(Visit{node}).pending);
  };
  for (int root = 0; root < nodes.size(); ++root) {
    for (visit(root); !path.empty();) {
      Visit& top = path.back();
      if (top.pending.empty()) {
        states[top.node] = State::done;
        sorted.push_back(std::move(nodes[top.node]));
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(top.pending.back());
      top.pending.pop_back();
      if (producer != producers.end()) visit(producer->second);
    }
  }
  nodes = std::move(sorted);
}

}  // namespace vitrail::onnx
