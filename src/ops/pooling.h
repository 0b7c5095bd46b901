#pragma once

#include "ops/window.h"

// Pooling acts on the last dimensions, as many as the kernel or the list of sizes has. Global pooling is
// `reduce`.

namespace vitrail {

/// NaN wins, and padding never does.
Tensor max_pool(const Tensor& x, const Shape& kernel, const Window& window = {});

/// How one i64 names an element of a pooled tensor.
enum class PoolIndexing : std::uint8_t {
  plane,               ///< Its row-major offset within the pooled dimensions, as in ATen.
  whole,               ///< Its row-major offset in the tensor, as in ONNX.
  whole_column_major,  ///< The same, with the pooled dimensions in reverse order.
};

/// Where each result of `max_pool` comes from: the window's last NaN, or else its first maximum.
Tensor max_pool_indices(const Tensor& x, const Shape& kernel, const Window& window = {},
                        PoolIndexing indexing = PoolIndexing::plane);

/// For adaptive pooling too. `indices` are within the plane, whose sizes are `input_sizes`.
Tensor max_pool_gradient(const Tensor& gradient, const Tensor& indices, const Shape& input_sizes);

/// Zeros whose last dimensions have `sizes`, with the elements of `x` put at `indices`, which are `plane` or
/// `whole`. An index out of range fails the run.
Tensor max_unpool(const Tensor& x, const Tensor& indices, const Shape& sizes,
                  PoolIndexing indexing = PoolIndexing::plane);

struct AverageSettings {
  bool count_padding = false;  ///< What `ceil_mode` adds past the padding never counts.
  int64_t divisor = 0;         ///< If not 0, it replaces the count.
};

Tensor average_pool(const Tensor& x, const Shape& kernel, const Window& window = {},
                    AverageSettings settings = {});
Tensor average_pool_gradient(const Tensor& gradient, const Shape& input_shape, const Shape& kernel,
                             const Window& window = {}, AverageSettings settings = {});

/// The p-norm of each window.
Tensor lp_pool(const Tensor& x, const Shape& kernel, const Window& window, double p);

/// Of n inputs and m outputs, output i pools those from floor(i n / m) to before ceil((i + 1) n / m).
Tensor adaptive_average_pool(const Tensor& x, const Shape& sizes);
/// `input_sizes` are those of the pooled dimensions.
Tensor adaptive_average_pool_gradient(const Tensor& gradient, const Shape& input_sizes);
Tensor adaptive_max_pool(const Tensor& x, const Shape& sizes);
/// Within the plane.
Tensor adaptive_max_pool_indices(const Tensor& x, const Shape& sizes);

}  // namespace vitrail
