#pragma once

#include <set>

#include "graph/graph.h"

namespace vitrail {

/// What a caller gives to a graph.
struct Signature {
  std::vector<Symbol> symbols;
  std::vector<Input> inputs;
  std::set<Index> differences;  ///< Sizes in the graph that some inputs would make negative.
};

Signature signature_of(const Graph& graph);

struct BoundInputs {
  std::vector<HostTensor> tensors;  ///< One for each input, constants included.
  std::vector<int64_t> sizes;       ///< One for each symbol.
};

/// Matches the arguments, in order, to the inputs that are not constants, and reads the dynamic sizes from
/// them. Rejects a wrong count, type or shape, naming the input.
BoundInputs bind_inputs(const Signature& signature, std::span<const HostTensor> arguments);

std::vector<int64_t> evaluate(std::span<const Index> indices, const Bindings& bindings);

}  // namespace vitrail
