#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Of each square matrix in the last two dimensions, by elimination with partial pivoting. Each column is a
/// step of the graph, so the matrices must have a constant size, of at most 128.
Tensor determinant(const Tensor& x);

}  // namespace vitrail
