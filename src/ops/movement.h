#pragma once

#include "graph/tensor.h"

namespace vitrail {

Tensor reshape(const Tensor& x, Shape shape);

/// Dimension d of the result is dimension `order[d]` of `x`.
Tensor transpose(const Tensor& x, std::vector<int> order);

/// Positions `start` to `start + size - 1` along `dim`. Those outside `x` are zero, so this pads too.
Tensor slice(const Tensor& x, int dim, Index start, Index size);

Tensor concatenate(const Tensors& parts, int dim);

/// Row `rows[i]` of `table` for each i. A row outside the table is zero.
Tensor gather_rows(const Tensor& table, const Tensor& rows);

/// Turns a negative dimension into its position. Rejects one that `x` lacks.
int dimension_of(const Tensor& x, int dim);

}  // namespace vitrail
