#include "ops/softmax.h"

#include <fmt/core.h>

#include "ops/definition.h"
#include "ops/dimensions.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"

namespace vitrail {
namespace {

Tensor exponentials(const Tensor& x) {
  return elementwise(x, [](const Scalar& e) { return exp(e); });
}

Tensor probabilities(const Tensor& x, int dim) {
  const Tensor powers = exponentials(x - reduce(x, Reduction::max, {dim}));
  return powers *
         elementwise(reduce(powers, Reduction::sum, {dim}), [](const Scalar& total) { return 1 / total; });
}

Tensor safe_probabilities(const Tensor& x, int dim) {
  const Tensor powers =
      exponentials(x - elementwise(reduce(x, Reduction::max, {dim}), [](const Scalar& peak) {
                     return select(equal(peak, -infinity), 0, peak);
                   }));
  return powers * elementwise(reduce(powers, Reduction::sum, {dim}),
                              [](const Scalar& total) { return select(equal(total, 0), 0, 1 / total); });
}

Tensor log_probabilities(const Tensor& x, int dim) {
  const Tensor shifted = x - reduce(x, Reduction::max, {dim});
  return shifted - log_sum_exp_of_shifted(shifted, {dim});
}

Tensor apply_along(std::string_view name, const Tensor& x, int dim, Tensor (*function)(const Tensor&, int),
                   Tensor (*gradient)(const Tensor&, const Tensor&, int)) {
  require_floats(fmt::format("the operand of {}", name), x);
  dim = dimension_of(x, dim);
  return apply_definition(
      fmt::format("{}{{dim {}}}", name, dim), {x},
      [=](const Tensors& operands) {
        return Tensors{cast(function(as_real(operands[0]), dim), operands[0].element())};
      },
      [=](const Backward& backward) {
        return Tensors{gradient(backward.result_gradients[0], backward.results[0], dim)};
      })[0];
}

}  // namespace

Tensor softmax(const Tensor& x, int dim) {
  return apply_along("softmax", x, dim, probabilities, softmax_gradient);
}

Tensor safe_softmax(const Tensor& x, int dim) {
  return apply_along("safe_softmax", x, dim, safe_probabilities, softmax_gradient);
}

Tensor log_softmax(const Tensor& x, int dim) {
  return apply_along("log_softmax", x, dim, log_probabilities, log_softmax_gradient);
}

Tensor softmax_gradient(const Tensor& gradient, const Tensor& result, int dim) {
  return cast(result * (gradient - reduce(result * gradient, Reduction::sum, {dim})), gradient.element());
}

Tensor log_softmax_gradient(const Tensor& gradient, const Tensor& result, int dim) {
  return cast(gradient - (exponentials(result) * reduce(as_real(gradient), Reduction::sum, {dim})),
              gradient.element());
}

}  // namespace vitrail
