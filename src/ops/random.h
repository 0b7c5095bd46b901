#pragma once

#include "graph/tensor.h"

// A random element is a function of `seed`, which is one integer, of `stream`, and of its position alone.
// Operators that share a seed take different streams.

namespace vitrail {

/// f32 values from 0 to below 1.
Tensor random_uniform(const Tensor& seed, int64_t stream, const Shape& shape);
/// f32 values of mean 0 and variance 1.
Tensor random_normal(const Tensor& seed, int64_t stream, const Shape& shape);

struct Dropped {
  Tensor output;
  Tensor kept;  ///< Booleans.
};

/// Zeroes each element with `probability`, and divides the others by the chance of being kept.
Dropped dropout(const Tensor& x, double probability, const Tensor& seed, int64_t stream = 0);

}  // namespace vitrail
