#include "compiler/simplify/long_sums.h"

#include "compiler/tiling/product.h"
#include "graph/tensor.h"
#include "graph/transform.h"

namespace vitrail {

Graph widen_dynamic_sums(const Graph& graph, const Machine& machine) {
  return transform(graph, [&](Graph& target, const Node&, Operation operation) -> std::vector<ValueId> {
    auto* sum = std::get_if<Compute>(&operation);
    if (sum == nullptr || !sum->combiner || !sum->combiner->is_sum() || sum->terms[0].type() != DType::f32 ||
        product(std::span(sum->extents).subspan(sum->rank)).is_constant() ||
        staged_product(target, *sum, machine)) {
      return target.add(std::move(operation));
    }
    sum->terms = {cast(sum->terms[0], DType::f64)};
    sum->combiner = Combiner::sum(DType::f64);
    const Tensor wide = add_node(target, std::move(operation))[0];
    return {compute(target, wide.shape(), [&](const Axes& i) { return cast(wide.at(i), DType::f32); }).id()};
  });
}

}  // namespace vitrail
