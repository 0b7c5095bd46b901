#include "compiler/simplify/constants.h"

#include <algorithm>

#include "compiler/simplify/inline.h"
#include "graph/rewrite.h"
#include "graph/tensor.h"

namespace vitrail {
namespace {

/// Enough to dequantise bytes, and too little to store a broadcast.
constexpr int64_t most_growth = 8;
constexpr int64_t always_affordable_bytes = 1 << 20;

bool has_symbols(std::span<const Index> indices) {
  return std::ranges::any_of(
      indices, [](const Index& index) { return variables_in(index, Variable::Kind::symbol) != 0; });
}

bool has_symbols(const Compute& compute) {
  return has_symbols(compute.extents) || has_symbols(loose_indices(compute.terms)) ||
         std::ranges::any_of(loads_in(compute.terms),
                             [](const Scalar& load) { return has_symbols(load.access().indices); });
}

}  // namespace

bool Constants::folds(const Node& node) const {
  if (const auto* input = std::get_if<Input>(&node.operation)) return input->constant.has_value();
  if (std::holds_alternative<External>(node.operation)) return false;
  const std::vector<ValueId> operands = operands_of(node.operation);
  if (!std::ranges::all_of(operands, [&](ValueId value) { return is_constant_[value]; })) return false;
  const auto* compute = std::get_if<Compute>(&node.operation);
  // A short formula is quicker to evaluate than to read.
  if (operands.empty() && (compute == nullptr || (!compute->combiner && is_free(compute->terms[0]))))
    return false;
  const TensorType& type = graph_.type(node.results[0]);
  if (has_symbols(type.shape) || (compute != nullptr && has_symbols(*compute))) return false;
  const auto is_result = [&](const Output& output) {
    return std::ranges::count(node.results, output.value) > 0;
  };
  if (std::ranges::any_of(graph_.outputs(), is_result)) return false;
  int64_t read = 0;
  for (const ValueId operand : operands) read += byte_count(graph_.type(operand), {});
  return byte_count(type, {}) <= std::max(most_growth * read, always_affordable_bytes);
}

bool Constants::contains(ValueId value) {
  while (is_constant_.size() <= value) {
    const Node& node = graph_.producer(static_cast<ValueId>(is_constant_.size()));
    is_constant_.insert(is_constant_.end(), node.results.size(), folds(node));
  }
  return is_constant_[value];
}

bool Constants::cover(const Scalar& expression) {
  const std::vector<Scalar> loads = loads_in({&expression, 1});
  return !loads.empty() &&
         std::ranges::all_of(loads, [&](const Scalar& load) { return contains(load.access().value); });
}

}  // namespace vitrail
