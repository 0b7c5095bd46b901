#pragma once

#include "graph/tensor.h"

// What decompositions do with lists of sizes and indices.

namespace vitrail {

using Element = std::function<Scalar(const Axes&)>;

/// Turns a negative dimension into its position. Rejects one that `x` lacks.
int dimension_of(const Tensor& x, int dim);
/// The same for a set, in ascending order.
std::vector<int> dimensions_of(const Tensor& x, const std::vector<int>& dims);
/// The dimensions from `first` to before `end`.
std::vector<int> dimension_range(int first, int end);

inline Axes take_first(const Axes& axes, int count) { return {axes.begin(), axes.begin() + count}; }
inline Axes take_last(const Axes& axes, int count) { return {axes.end() - count, axes.end()}; }
inline Axes drop_first(const Axes& axes, int count = 1) { return {axes.begin() + count, axes.end()}; }
Axes with_entry(Axes axes, int dim, Index entry);
/// The list with `entries`, which may be none, in the place of the one at `dim`.
Axes spliced(const Axes& axes, int dim, const Axes& entries);

/// The indices with which `x.broadcast_at(i)` reads.
inline Axes broadcast_indices(const Tensor& x, const Axes& i) { return x.broadcast_at(i).access().indices; }

/// The row-major offset of an element, and its inverse.
inline Index ravel(const Axes& indices, const Shape& shape) { return dot(indices, dense_strides(shape)); }
Axes unravel(const Index& offset, const Shape& shape);

/// The conditions under which `position` is from 0 to below `size`.
inline std::vector<Index> within(const Index& position, const Index& size) {
  return {position, size - 1 - position};
}

/// Whether the form shows that `a` is below `b`, whatever the dynamic sizes are.
inline bool is_below(const Index& a, const Index& b) { return is_nonnegative(b - a - 1); }
/// Whether the forms allow two shapes to be equal when the program runs.
bool may_be_equal(const Shape& a, const Shape& b);

/// Rejects an operand, if present, that does not broadcast to `shape`. `what` names it.
void require_broadcast(std::string_view what, const Tensor& operand, const Shape& shape);
/// Rejects a shape with a negative size. `what` names the operator.
void require_sizes(std::string_view what, const Shape& shape);

/// Folds some dimensions of a shape away.
class Folding {
 public:
  /// `dims` ascend.
  Folding(Graph& graph, Shape shape, std::vector<int> dims);

  /// `op` is `add`, `multiply`, `min` or `max`. The result lacks the dimensions, and has the type in which
  /// arithmetic on the elements is done.
  Tensor fold(Op op, const Element& element) const;
  Tensor sum(const Element& element) const { return fold(Op::add, element); }

  /// The entries for the dimensions that are not folded.
  Axes rest(const Axes& all) const;
  /// How many elements each result folds.
  Index count() const { return product(folded_); }
  /// The shape with size 1 along the folded dimensions.
  Shape kept_shape() const;

 private:
  Graph* graph_;
  Shape shape_;
  std::vector<int> dims_;
  Shape folded_;
};

}  // namespace vitrail
