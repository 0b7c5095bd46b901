#pragma once

#include "ops/dimensions.h"

namespace vitrail {

Tensor reshape(const Tensor& x, const Shape& shape);

/// Dimension d of the result is dimension `order[d]` of `x`.
Tensor transpose(const Tensor& x, const std::vector<int>& order);

/// Moves dimension `from` to position `to`. The others keep their order.
Tensor move_dimension(const Tensor& x, int from, int to);

/// Positions `start` to `start + size - 1` along `dim`. Those outside `x` are zero, so this pads too.
Tensor slice(const Tensor& x, int dim, const Index& start, const Index& size);

Tensor concatenate(const Tensors& parts, int dim);

/// Row `rows[i]` of `table` for each i. A row outside the table is zero.
Tensor gather_rows(const Tensor& table, const Tensor& rows);

}  // namespace vitrail
