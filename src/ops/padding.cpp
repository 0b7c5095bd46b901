#include "ops/padding.h"

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

struct Margin {
  int dim = 0;
  Index before;
  Index after;
};

/// Those that change something.
std::vector<Margin> margins_of(const Tensor& x, const Shape& before, const Shape& after) {
  if (before.size() != after.size() || before.size() > x.rank())
    reject("cannot pad {} by {} and {}", to_string(x.type()), to_string(before), to_string(after));
  std::vector<Margin> margins;
  for (int own = 0; own < before.size(); ++own) {
    if (before[own] != 0 || after[own] != 0)
      margins.push_back({x.rank() - static_cast<int>(before.size()) + own, before[own], after[own]});
  }
  return margins;
}

/// Which of `size` elements a padded position repeats.
Index source_of(const Index& padded, const Index& size, const Margin& margin, PadMode mode) {
  Index position = padded - margin.before;
  if (mode == PadMode::constant) return position;
  if (mode == PadMode::edge) return min(max(position, 0), size - 1);
  if (mode == PadMode::wrap) return position % max(size, 1);
  const Index period = max((size - 1) * 2, 1);
  const bool reflects_once = is_below(max(margin.before, margin.after), size);
  const Index forwards = reflects_once ? max(position, 0 - position) : position % period;
  return min(forwards, period - forwards);
}

Tensor padded(const Tensor& x, const Tensor& value, const std::vector<Margin>& margins, PadMode mode) {
  Shape shape = x.shape();
  Axes source = axis_range(0, x.rank());
  std::vector<Index> valid;
  for (const Margin& margin : margins) {
    const Index& size = x.size(margin.dim);
    shape[margin.dim] += margin.before + margin.after;
    if (mode != PadMode::constant && size == 0) reject("{} has no elements to pad with", to_string(x.type()));
    source[margin.dim] = source_of(source[margin.dim], size, margin, mode);
    valid = join(valid, mode == PadMode::constant ? within(source[margin.dim], size) : Axes{size - 1});
  }
  require_sizes("padding", shape);
  return compute(x.graph(), shape, [&](const Axes&) {
    if (!value) return x.at(source, valid);
    return select(Scalar::inside(valid), x.at(source, valid),
                  cast(only_element("the padding's value", value), x.element()));
  });
}

}  // namespace

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, PadMode mode, const Tensor& value) {
  const std::vector<Margin> margins = margins_of(x, before, after);
  return apply_definition(
      fmt::format("pad{{{}, {}, mode {}}}", to_string(before), to_string(after), static_cast<int>(mode)),
      {x, value},
      [=](const Tensors& operands) { return Tensors{padded(operands[0], operands[1], margins, mode)}; },
      [=](const Backward& backward) {
        if (backward.wanted[1]) reject("the padding's value has no gradient");
        return Tensors{pad_gradient(backward.result_gradients[0], before, after, mode)};
      })[0];
}

Tensor pad_gradient(const Tensor& gradient, const Shape& before, const Shape& after, PadMode mode) {
  Graph& graph = gradient.graph();
  Tensor g = cast(gradient, arithmetic_type(gradient.element()));
  for (const Margin& margin : margins_of(gradient, before, after)) {
    const Index size = g.size(margin.dim) - margin.before - margin.after;
    require_sizes("removing the padding", {size});
    if (mode == PadMode::constant) {
      g = slice(g, margin.dim, margin.before, size);
      continue;
    }
    const Tensor sources = compute(graph, {g.size(margin.dim)}, [&](const Axes& i) {
      return Scalar::index(source_of(i[0], size, margin, mode));
    });
    g = gather_gradient(g, sources, margin.dim, size);
  }
  return cast(g, gradient.element());
}

}  // namespace vitrail
