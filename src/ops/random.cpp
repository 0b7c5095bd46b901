#include "ops/random.h"

#include <numbers>

#include "ops/dimensions.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// `element` takes the stream's seed and the element's offset.
Tensor draw(const Tensor& seed, int64_t stream, const Shape& shape,
            const std::function<Scalar(const Scalar&, const Index&)>& element) {
  require_integers("a seed", seed);
  require_sizes("a random tensor", shape);
  const Scalar own = random_bits(only_element("a seed", seed), Scalar::integer(stream, DType::i64));
  return compute(seed.graph(), shape, [&](const Axes& i) { return element(own, ravel(i, shape)); });
}

}  // namespace

Tensor random_uniform(const Tensor& seed, int64_t stream, const Shape& shape) {
  return draw(seed, stream, shape, [](const Scalar& own, const Index& offset) {
    return random_uniform(own, Scalar::index(offset));
  });
}

Tensor random_normal(const Tensor& seed, int64_t stream, const Shape& shape) {
  // The method of Box and Muller.
  return draw(seed, stream, shape, [](const Scalar& own, const Index& offset) {
    const Scalar radius = sqrt(-2 * log(1 - random_uniform(own, Scalar::index(offset * 2))));
    return radius * cos(random_uniform(own, Scalar::index((offset * 2) + 1)) * (2 * std::numbers::pi));
  });
}

Dropped dropout(const Tensor& x, double probability, const Tensor& seed, int64_t stream) {
  require_floats("the operand of dropout", x);
  if (!(probability >= 0 && probability <= 1)) reject("dropout cannot have the probability {}", probability);
  const Tensor kept = elementwise(random_uniform(seed, stream, x.shape()),
                                  [&](const Scalar& chance) { return less_equal(probability, chance); });
  const double scale = probability < 1 ? 1 / (1 - probability) : 0;
  const Tensor output = elementwise({x, kept}, [&](const Scalars& e) {
    return cast(e[0] * select(e[1], Scalar::constant(scale, real_type(x.element())), 0), x.element());
  });
  return {output, kept};
}

}  // namespace vitrail
