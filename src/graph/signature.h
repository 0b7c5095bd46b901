#pragma once

#include <set>

#include "graph/graph.h"

namespace vitrail {

/// What a caller gives to a graph.
struct Signature {
  std::vector<Symbol> symbols;
  std::vector<Input> inputs;    ///< Constants are left out.
  std::set<Index> differences;  ///< Sizes in the graph that some inputs would make negative.
};

Signature signature_of(const Graph& graph);

/// Matches the arguments, in order, to the signature's inputs, and returns the value of each symbol. Rejects
/// a wrong count, type or shape, naming the input.
std::vector<int64_t> bind_sizes(const Signature& signature, std::span<const HostTensor> arguments);

std::vector<int64_t> evaluate(std::span<const Index> indices, const Bindings& bindings);

}  // namespace vitrail
