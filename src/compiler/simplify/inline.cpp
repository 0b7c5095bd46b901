#include "compiler/simplify/inline.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/simplify/constants.h"
#include "compiler/tiling/product.h"
#include "compiler/tiling/strides.h"
#include "graph/bounds.h"
#include "graph/rewrite.h"
#include "graph/tensor.h"
#include "graph/transform.h"

namespace vitrail {
namespace {

// Composition can grow expressions without bound. Past these sizes a value is stored instead.
constexpr int largest_view = 200;
constexpr std::size_t largest_formula = 12;
constexpr std::size_t largest_body = 200;

int complexity(const Index& index) {
  int count = 1;
  for (const Index::Term& term : index.terms()) {
    for (const Index::Factor& factor : term.factors) {
      count += factor.operands ? complexity(factor.operands->first) + complexity(factor.operands->second) : 1;
    }
  }
  return count;
}

/// Whether an access reads each element of its tensor at the point with the same coordinates.
bool is_identity(const Graph& graph, const Access& access, const Shape& extents) {
  if (!access.valid.empty() || !access.lookups.empty() || graph.type(access.value).shape != extents)
    return false;
  for (int dim = 0; dim < extents.size(); ++dim) {
    if (extents[dim] != 1 && access.indices[dim] != Index::axis(dim)) return false;
  }
  return true;
}

/// A gather from a transposed tensor is a gather from the tensor itself.
Scalar gather_through(const Graph& graph, const Scalar& gather, const Scalar& definition) {
  if (definition.op() != Op::load || !definition.operands().empty() || !definition.access().valid.empty())
    return gather;
  const Access& view = definition.access();
  Access access{view.value, {}, gather.access().valid, {}};
  for (const Index& index : view.indices) access.indices.push_back(compose(index, gather.access().indices));
  for (const int dim : gather.access().lookups) {
    const auto uses_it = [&](const Index& index) { return has(axes_in(index), dim); };
    const auto source = std::ranges::find(view.indices, Index::axis(dim)) - view.indices.begin();
    if (source == view.indices.size() || std::ranges::count_if(view.indices, uses_it) != 1 ||
        graph.type(view.value).shape[source] != graph.type(gather.access().value).shape[dim]) {
      return gather;
    }
    access.lookups.push_back(static_cast<int>(source));
  }
  return Scalar::load(std::move(access), gather.type(), gather.operands());
}

Scalar load_through(const Graph& graph, const Scalar& load, const Scalar& definition) {
  return load.operands().empty() ? read_through(load.access(), definition)
                                 : gather_through(graph, load, definition);
}

/// Replaces each load of an elementwise node's result with what `rule` makes of it and the node's body.
void inline_loads(const Graph& graph, Compute& compute,
                  const std::function<Scalar(const Scalar&, const Scalar&)>& rule) {
  for (Scalar& term : compute.terms) {
    term = rewrite(term, [&](const Scalar& x) {
      if (x.op() != Op::load) return x;
      const std::optional<Scalar> definition = elementwise_definition(graph, x.access().value);
      return definition ? rule(x, *definition) : x;
    });
  }
}

/// Whether a view that `load` reads is better stored than read as `inlined`.
bool needs_storing(const Graph& graph, const Compute& reader, const Scalar& load, const Scalar& inlined) {
  if (!load.operands().empty()) return inlined.digest() == load.digest();
  const Scalar direct = without_widening(inlined);
  if (direct.op() != Op::load || !is_sum_of_products(reader)) return false;
  const Mask windows = window_axes(load, reader.rank);
  const Index offset = simplify(dense_offset(graph, direct.access()), reader.extents);
  for (const int tap : Bits{windows & ~first_bits(reader.rank)}) {
    if (!stride_along(offset, tap)) return true;
  }
  return false;
}

std::vector<int> count_reads(const Graph& graph) {
  std::vector<int> reads(graph.value_count());
  for (const Output& output : graph.outputs()) ++reads[output.value];
  for (const Node& node : graph.nodes()) {
    if (const auto* compute = std::get_if<Compute>(&node.operation)) {
      for (const Scalar& load : loads_in(compute->terms)) ++reads[load.access().value];
    } else {
      for (const ValueId operand : operands_of(node.operation)) ++reads[operand];
    }
  }
  return reads;
}

}  // namespace

bool is_free(const Scalar& definition) {
  const Scalar inner = without_widening(definition);
  const std::vector<Scalar> parts = subexpressions(inner);
  int size = 0;
  for (const Scalar& part : parts) {
    for (const Index& index : join(join({part.index()}, part.access().indices), part.access().valid))
      size += complexity(index);
  }
  const bool is_view = inner.op() == Op::load && inner.operands().empty();
  const bool is_formula =
      parts.size() <= largest_formula && std::ranges::count(parts, Op::load, &Scalar::op) == 0;
  return (is_view || is_formula) && size <= largest_view;
}

Graph inline_views(const Graph& graph, const NodeRule& add,
                   const std::function<Scalar(Graph&, ValueId)>& store) {
  std::unordered_map<Digest, std::vector<ValueId>> known;
  std::unordered_map<ValueId, Scalar> stored;
  const auto read_views_through = [&](Graph& target, Compute& compute) {
    inline_loads(target, compute, [&](const Scalar& load, const Scalar& definition) {
      if (!is_free(definition)) return load;
      Scalar inlined = load_through(target, load, definition);
      if (!needs_storing(target, compute, load, inlined)) return inlined;
      const auto [entry, added] = stored.try_emplace(load.access().value);
      if (added) entry->second = store(target, load.access().value);
      return load_through(target, load, entry->second);
    });
  };
  const NodeRule rule = [&](Graph& target, const Node& original,
                            Operation operation) -> std::vector<ValueId> {
    if (auto* compute = std::get_if<Compute>(&operation)) {
      read_views_through(target, *compute);
      for (Scalar& term : compute->terms) term = simplify(term, compute->extents);
      const Scalar& term = compute->terms[0];
      if (!compute->combiner && term.op() == Op::load && is_identity(target, term.access(), compute->extents))
        return {term.access().value};
    }
    // The host may answer equal calls differently, as a noisy chip does.
    if (std::holds_alternative<External>(operation)) return add(target, original, std::move(operation));
    std::vector<ValueId>& results = known[digest_of(operation)];
    if (results.empty()) results = add(target, original, std::move(operation));
    return results;
  };
  return transform(graph, rule);
}

Graph inline_single_uses(const Graph& graph) {
  const std::vector<int> reads = count_reads(graph);
  Constants constants(graph);
  std::vector<bool> read_once;
  std::vector<bool> is_constant;
  ValueId last_reduction = -1;
  return without_dead_nodes(transform(graph, [&](Graph& target, const Node& original, Operation operation) {
    auto* compute = std::get_if<Compute>(&operation);
    const bool reduces = compute != nullptr && compute->combiner;
    if (compute != nullptr) {
      inline_loads(target, *compute, [&](const Scalar& load, const Scalar& definition) {
        const Access& access = load.access();
        // Moving a tensor's arithmetic past a reduction would keep all its operands alive meanwhile.
        const bool nearby = access.value > last_reduction || compute->extents.empty();
        const bool stays_folded = is_constant[access.value] && !constants.contains(original.results[0]);
        const bool moves = nearby && !stays_folded && read_once[access.value] &&
                           is_identity(target, access, compute->extents) &&
                           subexpressions(definition).size() <= largest_body;
        return moves ? read_through(access, definition) : load;
      });
    }
    const std::vector<ValueId>& results = target.add(std::move(operation));
    read_once.resize(target.value_count());
    is_constant.resize(target.value_count());
    is_constant[results[0]] = constants.contains(original.results[0]);
    read_once[results[0]] = reads[original.results[0]] == 1;
    if (reduces) last_reduction = results[0];
    return results;
  }));
}

Graph separate_outputs(const Graph& graph) {
  Graph result = graph;
  std::vector<bool> taken(graph.value_count());
  for (const ValueId input : graph.inputs()) taken[input] = true;
  std::vector<Output> outputs = graph.outputs();
  result.set_label("output");
  for (Output& output : outputs) {
    if (!taken[output.value]) {
      taken[output.value] = true;
      continue;
    }
    const Tensor source(result, output.value);
    output.value = compute(result, source.shape(), [&](const Axes& i) { return source.at(i); }).id();
  }
  result.set_outputs(std::move(outputs));
  return result;
}

}  // namespace vitrail
