#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Positions `start + i * step` along `dim`, for i below `size`. `step` may be negative. Positions outside
/// `x` are zero.
Tensor strided_slice(const Tensor& x, int dim, const Index& start, const Index& size, int64_t step);

/// `base` with such a slice replaced by `part`.
Tensor replace_slice(const Tensor& base, const Tensor& part, int dim, const Index& start, int64_t step = 1);

Tensor flip(const Tensor& x, const std::vector<int>& dims);

/// Repeats `x` along new leading dimensions and those of size 1, so that it has `shape`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// `repeats[d]` copies of `x` along each dimension d. A longer list adds leading dimensions.
Tensor tile(const Tensor& x, const Shape& repeats);

/// Element i is the one at `offset + dot(i, strides)` in the row-major order of `x`, or zero outside it.
Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides, const Index& offset = 0);

/// `base` with such a view replaced by `part`. Where the view overlaps itself, the last element wins.
Tensor replace_strided(const Tensor& base, const Tensor& part, const Shape& strides, const Index& offset = 0);

/// Removes both dimensions, and appends one for the elements whose index along `second` is `offset` more
/// than that along `first`.
Tensor diagonal(const Tensor& x, int64_t offset, int first, int second);

enum class Triangle : std::uint8_t { lower, upper };

/// Keeps one side of each matrix, with the diagonal on which column less row is `offset`. The rest is zero.
Tensor triangle(const Tensor& x, Triangle side, const Index& offset = 0);
/// `offset` is one integer.
Tensor triangle(const Tensor& x, Triangle side, const Tensor& offset);

/// `start + i * step` for i below `count`.
Tensor iota(Graph& graph, const Index& count, DType type = DType::i64, const Scalar& start = 0,
            const Scalar& step = 1);

}  // namespace vitrail
