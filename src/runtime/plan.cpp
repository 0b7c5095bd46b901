#include "runtime/plan.h"

#include <nlohmann/json.hpp>

namespace vitrail {

using nlohmann::json;

// These are found by argument-dependent lookup, so they cannot go in an unnamed namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
static void to_json(json& out, const Index& index) {
  out = json::array({index.constant_part()});
  for (const Index::Term& term : index.terms()) {
    json& entry = out.emplace_back(json::array({term.coefficient}));
    for (const Index::Factor& factor : term.factors) {
      entry.push_back(factor.operands
                          ? json::array({factor.kind, factor.operands->first, factor.operands->second})
                          : json::array({factor.kind, factor.variable.kind, factor.variable.id}));
    }
  }
}

static void from_json(const json& in, Index& index) {
  index = in[0].get<int64_t>();
  for (std::size_t term = 1; term < in.size(); ++term) {
    Index part = in[term][0].get<int64_t>();
    for (std::size_t position = 1; position < in[term].size(); ++position) {
      const json& factor = in[term][position];
      const auto kind = factor[0].get<Index::Factor::Kind>();
      part *= kind == Index::Factor::Kind::variable
                  ? Variable{factor[1].get<Variable::Kind>(), factor[2].get<int>()}
                  : apply(kind, factor[1].get<Index>(), factor[2].get<Index>());
    }
    index += part;
  }
}
// NOLINTEND(misc-use-anonymous-namespace)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorType, element, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary::Axis, name, extent, task_tile, loop_tile)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary::Member, kind, axes, extents, operations_per_point,
                                   register_rows, register_columns, operand_type, products_per_lane)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary::Tensor, place, buffer, producer, readers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary, axes, members, tensors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan::Storage, kind, position, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan::Code, symbol, object, grid, scratch_bytes, summary, modelled_cycles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan::Dependency, step, first, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan::Step, label, code, arguments, dependencies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, outputs, storages, codes, steps, setup, folded_bytes, workers,
                                   barriers, needs_finite_sums)

std::string serialize(const Plan& plan) {
  std::string bytes;
  json::to_msgpack(json(plan), bytes);
  return bytes;
}

Plan deserialize_plan(std::string_view bytes) { return json::from_msgpack(bytes).get<Plan>(); }

}  // namespace vitrail
