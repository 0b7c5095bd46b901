#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Rotates pairs of features along the last dimension. `cosines` and `sines` have n angles there, and their
/// other dimensions broadcast to those of `x`. Pair i is the features i and n + i, or 2i and 2i + 1 if
/// `interleaved`. Features from 2n on stay as they are.
Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        bool interleaved = false);

}  // namespace vitrail
