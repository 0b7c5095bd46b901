#include "graph/signature.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/print.h"
#include "support/error.h"

namespace vitrail {

Signature signature_of(const Graph& graph) {
  Signature signature{graph.symbols(), {}};
  for (int position = 0; position < graph.inputs().size(); ++position) {
    if (!graph.input(position).constant) signature.inputs.push_back(graph.input(position));
  }
  const auto note = [&](const Shape& sizes) {
    std::ranges::remove_copy_if(sizes, std::inserter(signature.differences, signature.differences.end()),
                                is_nonnegative);
  };
  for (const Node& node : graph.nodes()) {
    if (const auto* compute = std::get_if<Compute>(&node.operation)) note(compute->extents);
    for (const ValueId result : node.results) note(graph.type(result).shape);
  }
  return signature;
}

std::vector<int64_t> bind_sizes(const Signature& signature, std::span<const HostTensor> arguments) {
  if (arguments.size() != signature.inputs.size())
    reject("the program takes {} inputs, and was given {}", signature.inputs.size(), arguments.size());
  std::vector<int64_t> sizes(signature.symbols.size(), -1);
  for (std::size_t position = 0; position < arguments.size() && !sizes.empty(); ++position) {
    const Shape& expected = signature.inputs[position].type.shape;
    const std::vector<int64_t>& given = arguments[position].shape();
    for (std::size_t dim = 0; dim < std::min(given.size(), expected.size()); ++dim) {
      const auto symbol = expected[dim].as_variable(Variable::Kind::symbol);
      if (symbol && sizes[*symbol] < 0) sizes[*symbol] = given[dim];
    }
  }
  const auto size_of_dim = [&](const Index& size) { return evaluate(size, {.symbols = sizes}); };
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Input& input = signature.inputs[position];
    const HostTensor& tensor = arguments[position];
    if (tensor.type() != input.type.element ||
        !std::ranges::equal(input.type.shape, tensor.shape(), {}, size_of_dim)) {
      reject("input \"{}\" must be {}, and is {}[{}]", input.name, to_string(input.type),
             name_of(tensor.type()), fmt::join(tensor.shape(), ", "));
    }
  }
  for (std::size_t symbol = 0; symbol < sizes.size(); ++symbol) {
    if (sizes[symbol] < 0) reject("no input gives the size \"{}\"", signature.symbols[symbol].name);
  }
  for (const Index& size : signature.differences) {
    if (size_of_dim(size) < 0)
      reject("the inputs are too small: the size {} would be {}", to_string(size), size_of_dim(size));
  }
  return sizes;
}

std::vector<int64_t> evaluate(std::span<const Index> indices, const Bindings& bindings) {
  std::vector<int64_t> values;
  values.reserve(indices.size());
  for (const Index& index : indices) values.push_back(evaluate(index, bindings));
  return values;
}

}  // namespace vitrail
