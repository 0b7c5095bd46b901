#include "photonic/rewrite/recognition.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/simplify/inline.h"
#include "graph/rewrite.h"

namespace vitrail::photonic {
namespace {

/// Whether `wanted` holds for any part of an element's formula, as far back as the reductions that it reads.
bool any_source(const Graph& graph, const Scalar& element, const std::function<bool(const Scalar&)>& wanted) {
  // Longer chains are residual streams, whose walk would make the pass quadratic.
  constexpr std::size_t most_values = 48;
  std::vector<Scalar> formulas{element};
  std::unordered_set<ValueId> seen;
  for (std::size_t next = 0; next < std::min(formulas.size(), most_values); ++next) {
    for (const Scalar& part : subexpressions(formulas[next])) {
      if (wanted(part)) return true;
      if (part.op() != Op::load || !seen.insert(part.access().value).second) continue;
      if (const std::optional<Scalar> formula = elementwise_definition(graph, part.access().value))
        formulas.push_back(*formula);
    }
  }
  return false;
}

/// Whether an element follows from a sum of exponentials.
bool is_probability(const Graph& graph, const Scalar& element) {
  return any_source(graph, element, [&](const Scalar& part) {
    if (part.op() != Op::load) return false;
    const auto* fold = std::get_if<Compute>(&graph.producer(part.access().value).operation);
    return fold != nullptr && fold->combiner && fold->combiner->is_sum() &&
           any_source(graph, fold->terms[0], [](const Scalar& term) { return term.op() == Op::exp; });
  });
}

/// Unlike a convolution's, its factors are read with plain axes.
bool is_matrix_product(const Factors& factors) {
  const auto is_plain = [](const Index& index) {
    return index == 0 || index.as_variable(Variable::Kind::axis);
  };
  return std::ranges::all_of(loads_in(std::vector{factors.input, factors.weight}), [&](const Scalar& load) {
    return std::ranges::all_of(load.access().indices, is_plain);
  });
}

Scalar through_views(const Graph& graph, const Scalar& element) {
  return rewrite(element, [&](const Scalar& x) {
    if (x.op() != Op::load || !x.operands().empty()) return x;
    const std::optional<Scalar> view = elementwise_definition(graph, x.access().value);
    return view && is_free(*view) ? through_views(graph, read_through(x.access(), *view)) : x;
  });
}

bool is_given(const Graph& graph, const Scalar& element) {
  const Scalar source = without_widening(through_views(graph, element));
  return source.op() == Op::load &&
         std::holds_alternative<Input>(graph.producer(source.access().value).operation);
}

}  // namespace

Scalar without_broadcasts(const Graph& graph, const Scalar& factor) {
  Axes axes(max_axes);
  for (const int axis : Bits{through_views(graph, factor).axes()}) axes[axis] = Index::axis(axis);
  return compose(factor, axes);
}

ProductKind recognized_kind(const Graph& graph, Constants& constants, const Contraction& contraction,
                            const Factors& factors) {
  ProductKind kind = contraction.kind();
  if (kind.attention != AttentionPart::none || !is_matrix_product(factors) || constants.cover(factors.weight))
    return kind;
  const bool is_batched =
      (without_broadcasts(graph, factors.input).axes() & without_broadcasts(graph, factors.weight).axes() &
       first_bits(contraction.rank())) != 0;
  if (is_batched) kind.attention = AttentionPart::unnamed;
  if (kind.role == ProductRole::forward && (is_batched || !is_given(graph, factors.weight)) &&
      is_probability(graph, factors.input)) {
    kind.attention = AttentionPart::values;
  }
  return kind;
}

}  // namespace vitrail::photonic
