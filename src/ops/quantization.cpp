#include "ops/quantization.h"

#include "graph/print.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// The scale or zero point of element `i` of `x`. An absent one is zero.
Scalar parameter_at(const Tensor& parameter, const Tensor& x, const Axes& i, Granularity granularity) {
  if (!parameter) return 0;
  if (product(parameter.shape()) == 1) return parameter.at(Axes(parameter.rank(), 0));
  const int dim = dimension_of(x, granularity.dim);
  const int64_t block = granularity.block;
  const Shape shape =
      block > 0 ? with_entry(x.shape(), dim, ceil_div(x.size(dim), block)) : Shape{x.size(dim)};
  if (parameter.shape() != shape) {
    reject("a scale or zero point of {} must be {}, and is {}", to_string(x.type()), to_string(shape),
           to_string(parameter.shape()));
  }
  return block > 0 ? parameter.at(with_entry(i, dim, i[dim] / block)) : parameter(i[dim]);
}

}  // namespace

Tensor quantize(const Tensor& x, const Tensor& scale, const Tensor& zero_point, DType type,
                Granularity granularity) {
  if (is_float(type) || type == DType::boolean) reject("cannot quantise to {}", name_of(type));
  return compute(x.graph(), x.shape(), [&](const Axes& i) {
    const Scalar steps = round(x.at(i) / parameter_at(scale, x, i, granularity));
    return cast(steps + parameter_at(zero_point, x, i, granularity), type);
  });
}

Tensor dequantize(const Tensor& x, const Tensor& scale, const Tensor& zero_point, Granularity granularity) {
  require_floats("a scale", scale);
  return compute(x.graph(), x.shape(), [&](const Axes& i) {
    const Scalar steps = x.at(i) - parameter_at(zero_point, x, i, granularity);
    return cast(steps * parameter_at(scale, x, i, granularity), scale.element());
  });
}

Quantized quantize_dynamically(const Tensor& x) {
  require_floats("the data to quantise", x);
  const auto extreme = [&](Reduction kind) {
    return reshape(reduce(x, kind, dimension_range(0, x.rank())), {});
  };
  const Tensor low = elementwise(extreme(Reduction::min), [](const Scalar& e) { return minimum(e, 0); });
  const Tensor scale = elementwise({extreme(Reduction::max), low}, [](const Scalars& e) {
    const Scalar span = maximum(e[0], 0) - e[1];
    return select(equal(span, 0), 1, span / 255);
  });
  const Tensor zero_point =
      elementwise({low, scale}, [](const Scalars& e) { return cast(round(-e[0] / e[1]), DType::u8); });
  return {quantize(x, scale, zero_point, DType::u8), scale, zero_point};
}

}  // namespace vitrail
