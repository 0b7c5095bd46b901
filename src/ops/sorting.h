#pragma once

#include "graph/tensor.h"

namespace vitrail {

struct Sorted {
  Tensor values;
  Tensor indices;  ///< The i64 position that each value had.
};

/// Equal elements keep their order, in either direction. NaN is above every number.
Sorted sort(const Tensor& x, int dim, bool descending = false);

/// The first `count` elements of that order.
Sorted top_k(const Tensor& x, int dim, const Index& count, bool largest = true);

}  // namespace vitrail
