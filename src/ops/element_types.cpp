#include "ops/element_types.h"

#include "graph/print.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail {

Tensor as_real(const Tensor& x) { return cast(x, real_type(x.element())); }

Scalar share_of(const Scalar& total, const Scalar& count) {
  const Scalar divisor = cast(count, total.type());
  return is_float(total.type()) ? total / divisor : quotient(total, divisor);
}

Tensor as_factor(const Tensor& x, DType product_type) {
  return product_type != DType::f32 && is_float(x.element()) ? cast(x, product_type) : x;
}

void require_floats(std::string_view what, const Tensor& x) {
  if (!is_float(x.element())) reject("{} must hold floats, and is {}", what, to_string(x.type()));
}

void require_integers(std::string_view what, const Tensor& x) {
  if (is_float(x.element()) || x.element() == DType::boolean)
    reject("{} must hold integers, and is {}", what, to_string(x.type()));
}

Scalar only_element(std::string_view what, const Tensor& x) {
  if (product(x.shape()) != 1) reject("{} must be one element, and is {}", what, to_string(x.type()));
  return x.at(Axes(x.rank(), 0));
}

}  // namespace vitrail
