#include "compiler/tiling/headroom.h"

#include <algorithm>

#include "compiler/tiling/product.h"

namespace vitrail {

void add_headroom(Graph& graph) {
  constexpr int64_t enough_rows = 64;
  constexpr int64_t most_growth = 8;
  const std::vector<int64_t> sizes = graph.typical_sizes();
  const auto typical = [&](const Index& size) {
    return std::max<int64_t>(evaluate(size, {.symbols = sizes}), 1);
  };
  Index rows = 1;
  double most_work = 0;
  for (const Node& node : graph.nodes()) {
    const auto* compute = std::get_if<Compute>(&node.operation);
    const std::optional<ProductForm> form = compute == nullptr ? std::nullopt : match_product(*compute);
    if (!form) continue;
    double work = 1;
    for (const Index& extent : compute->extents) work *= static_cast<double>(typical(extent));
    if (work <= most_work) continue;
    most_work = work;
    rows = 1;
    for (const int axis : Bits{form->row_axes}) rows *= compute->extents[axis];
  }
  int largest = -1;
  for (const int symbol : Bits{variables_in(rows, Variable::Kind::symbol)})
    largest = largest < 0 || sizes[symbol] >= sizes[largest] ? symbol : largest;
  if (largest >= 0)
    graph.set_typical(largest, sizes[largest] * std::min(ceil_div(enough_rows, typical(rows)), most_growth));
}

}  // namespace vitrail
