#pragma once

#include <limits>

#include "graph/tensor.h"

// How decompositions choose and check element types.

namespace vitrail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The float type in which fractions of this type are computed.
constexpr DType real_type(DType type) { return type == DType::f64 ? type : DType::f32; }
inline Scalar as_real(const Scalar& x) { return cast(x, real_type(x.type())); }
Tensor as_real(const Tensor& x);
/// An index expression in the real type of `like`.
inline Scalar real(const Index& index, DType like) { return cast(Scalar::index(index), real_type(like)); }

/// `total / count` in the type of `total`. Integers round towards zero.
Scalar share_of(const Scalar& total, const Scalar& count);

/// An operand of a product. It is rounded if it is a float and `product_type` is not f32.
Tensor as_factor(const Tensor& x, DType product_type);

/// These reject other types. `what` names the operand.
void require_floats(std::string_view what, const Tensor& x);
void require_integers(std::string_view what, const Tensor& x);

/// The only element of `x`. Rejects a tensor of any other size.
Scalar only_element(std::string_view what, const Tensor& x);

}  // namespace vitrail
