#include "driver/precision.h"

#include "graph/operator.h"
#include "graph/transform.h"

namespace vitrail {

Graph with_product_type(const Graph& graph, DType type) {
  if (type == DType::f32) return graph;
  return transform(graph, [&](Graph& target, const Node&, Operation operation) {
    if (auto* composite = std::get_if<Composite>(&operation)) {
      if (auto narrow = composite->op->with_product_type(type)) composite->op = std::move(narrow);
    }
    return target.add(std::move(operation));
  });
}

}  // namespace vitrail
