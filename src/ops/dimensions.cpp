#include "ops/dimensions.h"

#include <algorithm>

#include "graph/print.h"
#include "support/error.h"

namespace vitrail {

int dimension_of(const Tensor& x, int dim) {
  if (dim < -x.rank() || dim >= x.rank()) reject("{} has no dimension {}", to_string(x.type()), dim);
  return dim < 0 ? dim + x.rank() : dim;
}

std::vector<int> dimensions_of(const Tensor& x, const std::vector<int>& dims) {
  std::vector<int> sorted;
  for (const int dim : dims) sorted.push_back(dimension_of(x, dim));
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

std::vector<int> dimension_range(int first, int end) {
  std::vector<int> dims;
  for (int dim = first; dim < end; ++dim) dims.push_back(dim);
  return dims;
}

Axes with_entry(Axes axes, int dim, Index entry) {
  axes.at(dim) = std::move(entry);
  return axes;
}

Axes spliced(const Axes& axes, int dim, const Axes& entries) {
  return join(join(take_first(axes, dim), entries), drop_first(axes, dim + 1));
}

Axes unravel(const Index& offset, const Shape& shape) {
  const Shape strides = dense_strides(shape);
  Axes indices;
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    indices.push_back((offset / strides[dim]) - (dim == 0 ? 0 : offset / strides[dim - 1] * shape[dim]));
  return indices;
}

bool may_be_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(
      a, b, [](const Index& x, const Index& y) { return !is_below(x, y) && !is_below(y, x); });
}

void require_broadcast(std::string_view what, const Tensor& operand, const Shape& shape) {
  if (!operand) return;
  const auto fits = [](const Index& own, const Index& size) { return own == 1 || own == size; };
  if (operand.rank() > shape.size() ||
      !std::ranges::equal(operand.shape(), take_last(shape, operand.rank()), fits)) {
    reject("{} of {} does not broadcast to {}", what, to_string(operand.type()), to_string(shape));
  }
}

void require_sizes(std::string_view what, const Shape& shape) {
  if (std::ranges::any_of(shape, [](const Index& size) { return is_below(size, 0); }))
    reject("{} would give the shape {}", what, to_string(shape));
}

Folding::Folding(Graph& graph, Shape shape, std::vector<int> dims)
    : graph_(&graph), shape_(std::move(shape)), dims_(std::move(dims)) {
  for (const int dim : dims_) folded_.push_back(shape_[dim]);
}

Tensor Folding::fold(Op op, const Element& element) const {
  const Shape shape = rest(shape_);
  Axes indices = axis_range(0, static_cast<int>(shape.size()));
  for (const int dim : dims_)
    indices.insert(indices.begin() + dim, Index::axis(static_cast<int>(indices.size())));
  const Scalar term = element(indices);
  const DType type = arithmetic_type(term.type());
  return vitrail::fold(*graph_, shape, folded_, Combiner::of(op, type),
                       [&](const Axes&, const Axes&) { return std::vector{cast(term, type)}; })[0];
}

Axes Folding::rest(const Axes& all) const {
  Axes kept;
  for (int dim = 0; dim < all.size(); ++dim) {
    if (!std::ranges::binary_search(dims_, dim)) kept.push_back(all[dim]);
  }
  return kept;
}

Shape Folding::kept_shape() const {
  Shape shape = shape_;
  for (const int dim : dims_) shape[dim] = 1;
  return shape;
}

}  // namespace vitrail
