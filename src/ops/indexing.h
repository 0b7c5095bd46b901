#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// Which indices into a dimension of size n are allowed. Any other fails the run, with a message that names
/// the graph's current label.
enum class IndexRange : std::uint8_t {
  from_zero,  ///< 0 to n - 1.
  wrapping,   ///< -n to n - 1. A negative index counts from the end.
  unchecked,  ///< All. One outside 0 to n - 1 reads zero or writes nothing. Only this suits a decomposition.
};

/// Adds that check, and returns the integers `indices` as i64 that count from the start.
Tensor checked_indices(const Tensor& indices, const Index& size, IndexRange range);

/// Replaces dimension `dim` with the dimensions of `indices`: ONNX's Gather, `index_select` and `embedding`.
Tensor gather(const Tensor& x, const Tensor& indices, int dim, IndexRange range = IndexRange::wrapping);

/// The gradient of an `unchecked` gather from a dimension `dim`, which is not negative, of `size` elements.
Tensor gather_gradient(const Tensor& gradient, const Tensor& indices, int dim, const Index& size);

/// Element i is `x` at i, with `indices[i]` along `dim`: ONNX's GatherElements and ATen's `gather`.
Tensor gather_elements(const Tensor& x, const Tensor& indices, int dim,
                       IndexRange range = IndexRange::wrapping);

/// The last dimension of `indices` holds coordinates in `x`, after the `batch_rank` dimensions they share.
Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_rank = 0,
                 IndexRange range = IndexRange::wrapping);

/// NumPy's `x[indices...]` for integer tensors, which broadcast. An absent one keeps its dimension whole.
Tensor gather_indexed(const Tensor& x, const Tensors& indices, IndexRange range = IndexRange::wrapping);

/// `Op::add`, `multiply`, `min` or `max`. Without one, the last update of an element replaces it.
using ScatterCombine = std::optional<Op>;

// Each scatter returns `base` with `updates` combined into the elements that its gather would read. `updates`
// broadcast to the shape of that gather's result.

Tensor scatter(const Tensor& base, const Tensor& indices, const Tensor& updates, int dim,
               ScatterCombine combine = {}, IndexRange range = IndexRange::wrapping);
/// `updates` may also be larger than `indices`; the excess is ignored.
Tensor scatter_elements(const Tensor& base, const Tensor& indices, const Tensor& updates, int dim,
                        ScatterCombine combine = {}, IndexRange range = IndexRange::wrapping);
Tensor scatter_nd(const Tensor& base, const Tensor& indices, const Tensor& updates,
                  ScatterCombine combine = {}, IndexRange range = IndexRange::wrapping);
Tensor scatter_indexed(const Tensor& base, const Tensors& indices, const Tensor& updates,
                       ScatterCombine combine = {}, IndexRange range = IndexRange::wrapping);

}  // namespace vitrail
