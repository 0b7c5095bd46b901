#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// A compute node on other axes than it was written on. It yields the same elements, in other places.
class Arrangement {
 public:
  explicit Arrangement(Compute compute);

  const Compute& compute() const { return compute_; }
  /// Which of the original parallel axes a parallel axis is made of.
  Mask origins(int axis) const { return axes_in(place_[axis]); }

  /// Turns an axis into two, the second of extent `inner`, which divides its own.
  void split(int axis, const Index& inner);
  /// Splits the axes that are divided in one of `indices`, except the original parallel axes in `kept`.
  void split_divided_axes(Mask kept, const std::function<std::vector<Index>(const Compute&)>& indices);
  /// Turns an axis and the next into one. Both are parallel, or neither is.
  void merge(int axis);
  /// Parallel axis i becomes what was `order[i]`.
  void permute(const std::vector<int>& order);

  /// Adds the node, and returns views of its results that have the original shape.
  std::vector<ValueId> add_to(Graph& graph) const;
  /// A tensor on the present parallel axes, in the original shape.
  Tensor view_of(const Tensor& result) const;
  /// Adds a node with one result, and returns the load of its element at the original axes.
  Scalar add_element_to(Graph& graph) const { return Tensor(graph, graph.add(compute_)[0]).at(place_); }

 private:
  /// `old_axes` gives each present axis in terms of the new ones, and `new_axes` the reverse.
  void reindex(Shape extents, int rank, const std::vector<Index>& old_axes,
               const std::vector<Index>& new_axes);

  Compute compute_;
  Shape shape_;               ///< The original one.
  std::vector<Index> place_;  ///< Each parallel axis, in terms of the original ones.
};

}  // namespace vitrail
