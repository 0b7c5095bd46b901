#include "ops/contraction.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "graph/print.h"
#include "graph/rewrite.h"

namespace vitrail {

std::string_view name_of(ProductRole role) {
  static constexpr std::array names{"forward", "input gradient", "weight gradient"};
  return names.at(static_cast<std::size_t>(role));
}

std::string_view name_of(const ProductKind& kind) {
  static constexpr std::array names{"",
                                    "scores",
                                    "values",
                                    "probability gradient",
                                    "value gradient",
                                    "key gradient",
                                    "query gradient",
                                    "batched product"};
  return kind.attention == AttentionPart::none ? name_of(kind.role)
                                               : names.at(static_cast<std::size_t>(kind.attention));
}

std::string Contraction::describe() const {
  return fmt::format("contraction{{{}{}{}, {} of {}, {}, {}, {}}}", name_of(kind_),
                     kind_.has_parameter ? " of a parameter" : "", kind_.is_preview ? " preview" : "", rank_,
                     to_string(extents_), to_string(factors_.input), to_string(factors_.weight),
                     to_string(factors_.live));
}

Factors Contraction::factors_of(std::span<const ValueId> operands) const {
  const auto value = [&](ValueId position) { return operands[position]; };
  return {rename_values(factors_.input, value), rename_values(factors_.weight, value), factors_.live};
}

Tensors Contraction::decompose(const Tensors& operands) const {
  std::vector<ValueId> values;
  for (const Tensor& operand : operands) values.push_back(operand.id());
  return {sum(operands[0].graph(), factors_of(values))};
}

Tensor Contraction::sum(Graph& graph, const Factors& factors) const {
  const auto depth = extents_.begin() + rank_;
  return sum_over(graph, {extents_.begin(), depth}, {depth, extents_.end()},
                  [&](const Axes&, const Axes&) { return factors.input * factors.weight; });
}

Tensor contract(Graph& graph, const ProductKind& kind, const Shape& shape, const Shape& reduced,
                const std::function<Factors(const Axes&, const Axes&)>& factors) {
  const int rank = static_cast<int>(shape.size());
  const Factors given = factors(axis_range(0, rank), axis_range(rank, static_cast<int>(reduced.size())));
  Tensors operands;
  const auto position = [&](ValueId value) {
    const auto found = static_cast<int>(std::ranges::find(operands, value, &Tensor::id) - operands.begin());
    if (found == operands.size()) operands.emplace_back(graph, value);
    return found;
  };
  Factors own{rename_values(given.input, position), rename_values(given.weight, position), given.live};
  if (operands.empty()) return compute(graph, shape, [&](const Axes&) { return own.input * own.weight; });
  return apply_operator(Contraction(kind, join(shape, reduced), rank, std::move(own)), operands)[0];
}

}  // namespace vitrail
