#include "ops/likelihood.h"

#include "graph/print.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {

Loss negative_log_likelihood(const Tensor& log_probabilities, const Tensor& targets, const Tensor& weights,
                             const LikelihoodSettings& settings) {
  const Tensor& x = log_probabilities;
  require_floats("log-probabilities", x);
  require_integers("targets", targets);
  const int dim = x.rank() > 1 ? 1 : 0;
  if (x.rank() == 0 || targets.shape() != spliced(x.shape(), dim, {}))
    reject("the targets {} do not fit {}", to_string(targets.type()), to_string(x.type()));
  if (weights && weights.shape() != Shape{x.size(dim)})
    reject("the class weights {} do not fit {}", to_string(weights.type()), to_string(x.type()));

  const Tensor counted = elementwise(targets, [&](const Scalar& target) {
    return settings.ignored ? not_equal(target, Scalar::integer(*settings.ignored, DType::i64))
                            : Scalar::inside(0);
  });
  const auto if_counted = [&](const Tensor& y) {
    return elementwise({counted, y}, [](const Scalars& e) { return select(e[0], e[1], 0); });
  };
  const Tensor classes = checked_indices(if_counted(targets), x.size(dim), IndexRange::from_zero);
  const Tensor picked =
      gather_elements(x, reshape(classes, with_entry(x.shape(), dim, 1)), dim, IndexRange::unchecked);
  const Tensor shares =
      cast(weights ? if_counted(gather(weights, classes, 0, IndexRange::unchecked)) : counted,
           real_type(x.element()));
  const Tensor losses = if_counted(
      elementwise({reshape(picked, targets.shape()), shares}, [](const Scalars& e) { return -e[0] * e[1]; }));
  const Tensor total_weight = sum(shares);
  Tensor loss = settings.reduction == LossReduction::none ? losses : sum(losses);
  if (settings.reduction == LossReduction::mean) loss = loss / total_weight;
  return {cast(loss, x.element()), cast(total_weight, x.element())};
}

}  // namespace vitrail
