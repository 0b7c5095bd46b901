#include "ops/movement.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/indexing.h"
#include "ops/views.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Each element of a concatenation looks at every part, so more parts than this are joined in stages.
constexpr std::size_t max_parts = 16;

/// The indices in `from` of element `i` of `to`. Groups of dimensions that hold equally many elements are
/// matched apart, since a quotient by a dynamic size does not always cancel.
Axes reshaped_indices(const Axes& i, const Shape& to, const Shape& from) {
  for (int own = 0; own <= from.size(); ++own) {
    for (int other = own == 0 ? 1 : 0; other <= to.size(); ++other) {
      if (product(take_first(from, own)) != product(take_first(to, other))) continue;
      return join(unravel(ravel(take_first(i, other), take_first(to, other)), take_first(from, own)),
                  reshaped_indices(drop_first(i, other), drop_first(to, other), drop_first(from, own)));
    }
  }
  return unravel(ravel(i, to), from);
}

/// Where each dimension is in `order`.
std::vector<int> inverse_of(const std::vector<int>& order) {
  std::vector<int> positions;
  for (int dim = 0; dim < order.size(); ++dim)
    positions.push_back(static_cast<int>(std::ranges::find(order, dim) - order.begin()));
  return positions;
}

Tensor join_parts(std::span<const Tensor> parts, int dim) {
  Tensors stages;
  if (parts.size() > max_parts) {
    const std::size_t count = (parts.size() + max_parts - 1) / max_parts;
    for (std::size_t first = 0; first < parts.size(); first += count)
      stages.push_back(join_parts(parts.subspan(first, std::min(count, parts.size() - first)), dim));
    parts = stages;
  }
  const Axes i = axis_range(0, parts[0].rank());
  Index start = 0;
  Scalar element;
  for (const Tensor& part : parts) {
    const Index position = i[dim] - start;
    element = select(Scalar::inside(position),
                     part.at(with_entry(i, dim, position), within(position, part.size(dim))), element);
    start += part.size(dim);
  }
  return compute(parts[0].graph(), with_entry(parts[0].shape(), dim, start),
                 [&](const Axes&) { return element; });
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require_sizes("a reshape", shape);
  if (product(x.shape()) != product(shape))
    reject("cannot reshape {} to {}", to_string(x.shape()), to_string(shape));
  return apply_linear(
      fmt::format("reshape{{{}}}", to_string(shape)), x,
      [shape](const Tensor& from) {
        return compute(from.graph(), shape, [&](const Axes& i) {
          if (product(shape) == 0) return Scalar::constant(0, from.element());
          return from.at(reshaped_indices(i, shape, from.shape()));
        });
      },
      [](const Tensor& g, const TensorType& from) { return reshape(g, from.shape); });
}

Tensor transpose(const Tensor& x, const std::vector<int>& order) {
  const std::vector<int> inverse = inverse_of(order);
  std::string description = fmt::format("transpose{{{}}}", fmt::join(order, ", "));
  if (order.size() != x.rank() || std::ranges::count(inverse, x.rank()) > 0)
    reject("{} does not permute the dimensions of {}", description, to_string(x.type()));
  if (std::ranges::is_sorted(order)) return x;
  return apply_linear(
      std::move(description), x,
      [order, inverse](const Tensor& from) {
        Shape shape;
        for (const int dim : order) shape.push_back(from.size(dim));
        Axes indices;
        for (const int axis : inverse) indices.push_back(Index::axis(axis));
        return compute(from.graph(), shape, [&](const Axes&) { return from.at(indices); });
      },
      [inverse](const Tensor& g, const TensorType&) { return transpose(g, inverse); });
}

Tensor move_dimension(const Tensor& x, int from, int to) {
  std::vector<int> order = dimension_range(0, x.rank());
  std::erase(order, dimension_of(x, from));
  order.insert(order.begin() + dimension_of(x, to), dimension_of(x, from));
  return transpose(x, order);
}

Tensor slice(const Tensor& x, int dim, const Index& start, const Index& size) {
  return strided_slice(x, dim, start, size, 1);
}

Tensor concatenate(const Tensors& parts, int dim) {
  if (parts.empty()) reject("a concatenation needs at least one part");
  dim = dimension_of(parts[0], dim);
  for (const Tensor& part : parts) {
    if (part.element() != parts[0].element() || part.rank() != parts[0].rank() ||
        spliced(part.shape(), dim, {}) != spliced(parts[0].shape(), dim, {})) {
      reject("cannot concatenate {} and {}", to_string(parts[0].type()), to_string(part.type()));
    }
  }
  return apply_definition(
      fmt::format("concatenate{{dim {}}}", dim), parts,
      [dim](const Tensors& operands) { return Tensors{join_parts(operands, dim)}; },
      [dim](const Backward& backward) {
        Tensors gradients;
        Index start = 0;
        for (const Tensor& part : backward.operands) {
          gradients.push_back(slice(backward.result_gradients[0], dim, start, part.size(dim)));
          start += part.size(dim);
        }
        return gradients;
      })[0];
}

Tensor gather_rows(const Tensor& table, const Tensor& rows) {
  return gather(table, rows, 0, IndexRange::unchecked);
}

}  // namespace vitrail
