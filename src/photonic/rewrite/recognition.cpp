#include "photonic/rewrite/recognition.h"

#include <algorithm>

#include "compiler/simplify/inline.h"
#include "graph/rewrite.h"

namespace vitrail::photonic {
namespace {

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

}  // namespace

Factors without_broadcasts(const Graph& graph, const Factors& factors) {
  const Mask of_input = through_views(graph, factors.input).axes();
  const Mask of_weight = through_views(graph, factors.weight).axes();
  const auto without = [](const Scalar& factor, Mask dropped) {
    Axes axes = axis_range(0, max_axes);
    for (const int axis : Bits{dropped}) axes[axis] = 0;
    return compose(factor, axes);
  };
  return {without(factors.input, of_weight & ~of_input), without(factors.weight, of_input & ~of_weight),
          factors.live};
}

Recognizer::Recognizer(const Graph& graph) : graph_(graph), constants_(graph), origins_(graph.value_count()) {
  for (const Node& node : graph.nodes()) {
    Origins& own = origins_[node.results[0]];
    if (const auto* compute = std::get_if<Compute>(&node.operation)) {
      const Origins read = origins_of(compute->terms[0]);
      own = compute->combiner ? Origins{.softmax = read.exponential && compute->combiner->is_sum()} : read;
    } else if (const auto* composite = std::get_if<Composite>(&node.operation)) {
      const auto& contraction = dynamic_cast<const Contraction&>(*composite->op);
      const Recognized found = recognize(contraction, contraction.factors_of(composite->operands));
      own.scores = found.kind.attention == AttentionPart::unnamed;
      products_[node.results[0]] = found;
    }
  }
}

Recognizer::Origins Recognizer::origins_of(const Scalar& element) const {
  Origins all;
  for (const Scalar& part : subexpressions(element)) {
    const Origins read = part.op() == Op::load ? origins_[part.access().value] : Origins{};
    all = {all.exponential || read.exponential || part.op() == Op::exp, all.softmax || read.softmax,
           all.scores || read.scores};
  }
  return all;
}

bool Recognizer::weighs_values(const Scalar& factor) const {
  const Origins origins = origins_of(factor);
  return (origins.exponential && origins.softmax) || origins.scores;
}

Recognized Recognizer::recognize(const Contraction& contraction, const Factors& given) {
  const ProductKind& stated = contraction.kind();
  const bool is_forward = stated.role == ProductRole::forward;
  Recognized found{{stated.role, stated.attention}, false, constants_.cover(given.weight)};
  if (stated.attention != AttentionPart::none || found.weight_is_constant || stated.has_parameter)
    return found;
  if (is_forward && constants_.cover(given.input)) return {found.kind, true, true};
  if (!is_matrix_product(given)) return found;

  const Factors factors = without_broadcasts(graph_, given);
  if ((factors.input.axes() & factors.weight.axes() & first_bits(contraction.rank())) != 0)
    found.kind.attention = AttentionPart::unnamed;
  if (!is_forward) return found;
  if (weighs_values(factors.input)) return {{.attention = AttentionPart::values}};
  if (weighs_values(factors.weight)) return {{.attention = AttentionPart::values}, true};
  return found;
}

}  // namespace vitrail::photonic
