#include "ops/indexing.h"

#include <algorithm>

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/movement.h"
#include "ops/views.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Which element of a tensor belongs to each point of `shape`. Gathers read it and scatters write it.
struct Selection {
  /// The index along `dim` is the element of an index tensor at `position`.
  struct Lookup {
    int dim = 0;
    Axes position;
  };
  Shape shape;
  Axes source;  ///< An index for each dimension, which is 0 for those that are looked up.
  std::vector<Lookup> lookups;
};

/// A selection with an index tensor for each of its lookups.
struct Selected {
  Selection selection;
  Tensors indices;

  /// Looks dimension `dim` of `x` up in `list`, which broadcasts against the axes `position`.
  void look_up(const Tensor& x, int dim, const Tensor& list, const Axes& position, IndexRange range) {
    selection.source[dim] = 0;
    selection.lookups.push_back({dim, broadcast_indices(list, position)});
    indices.push_back(checked_indices(list, x.size(dim), range));
  }
};

std::string text_of(const Selection& selection) {
  std::string text = fmt::format("{} from {}", to_string(selection.shape), to_string(selection.source));
  for (const Selection::Lookup& lookup : selection.lookups)
    text += fmt::format(", dim {} at {}", lookup.dim, to_string(lookup.position));
  return text;
}

/// How many of the last dimensions are taken whole, and so form the rows of a scatter.
int row_rank(const Selection& selection, const Shape& base) {
  Mask looked_up = 0;
  for (const Selection::Lookup& lookup : selection.lookups) {
    for (const Index& index : lookup.position) looked_up |= axes_in(index);
  }
  int count = 0;
  int axis = static_cast<int>(selection.shape.size()) - 1;
  for (auto dim = std::ssize(base) - 1; dim >= 0 && axis >= 0; --dim, --axis, ++count) {
    if (selection.source[dim] != Index::axis(axis) || selection.shape[axis] != base[dim] ||
        has(looked_up, axis))
      break;
  }
  return count;
}

Tensor write(const Tensor& base, const Selected& selected, const Tensor& updates, ScatterCombine combine) {
  const Selection& selection = selected.selection;
  require_broadcast("an update", updates, selection.shape);
  const int rank = row_rank(selection, base.shape());
  const Shape outer = drop_last(base.shape(), rank);
  const Shape strides = dense_strides(outer);
  const Tensor rows = compute(base.graph(), drop_last(selection.shape, rank), [&](const Axes&) {
    Scalar row = Scalar::index(dot(drop_last(selection.source, rank), strides));
    Scalar valid = Scalar::inside(0);
    for (std::size_t which = 0; which < selection.lookups.size(); ++which) {
      const auto& [dim, position] = selection.lookups[which];
      const Scalar index = selected.indices[which].at(position);
      row = row + (index * Scalar::index(strides[dim]));
      // A scatter drops the rows outside its base by itself.
      if (outer.size() > 1)
        valid = both(valid, both(less_equal(0, index), less(index, Scalar::index(outer[dim]))));
    }
    return select(valid, row, -1);
  });
  const DType type = combine ? arithmetic_type(base.element()) : base.element();
  const auto as_rows = [&](const Tensor& x) {
    return reshape(cast(x, type), join({product(drop_last(x.shape(), rank))}, take_last(x.shape(), rank)));
  };
  const Scatter node{as_rows(base).id(), reshape(rows, {product(rows.shape())}).id(),
                     as_rows(broadcast_to(updates, selection.shape)).id(), combine};
  return cast(reshape(add_node(base.graph(), node)[0], base.shape()), base.element());
}

Tensor zeros(const Tensor& like, Shape shape) {
  return full(like.graph(), std::move(shape), Scalar::constant(0, like.element()));
}

Tensor read(const Tensor& x, const Selected& selected) {
  const Selection& selection = selected.selection;
  Tensors all{x};
  all.insert(all.end(), selected.indices.begin(), selected.indices.end());
  return apply_definition(
      fmt::format("gather{{{}}}", text_of(selection)), all,
      [selection](const Tensors& operands) {
        Access access{operands[0].id(), selection.source, {}, {}};
        Scalars offsets;
        for (const auto& [dim, position] : selection.lookups) {
          access.lookups.push_back(dim);
          offsets.push_back(operands[access.lookups.size()].at(position));
        }
        return Tensors{compute(operands[0].graph(), selection.shape, [&](const Axes&) {
          if (product(operands[0].shape()) == 0) return Scalar::constant(0, operands[0].element());
          return Scalar::load(access, operands[0].element(), offsets);
        })};
      },
      [selection](const Backward& backward) {
        const Tensor& g = backward.result_gradients[0];
        const Tensors indices(backward.operands.begin() + 1, backward.operands.end());
        return Tensors{write(zeros(g, backward.operands[0].shape()), {selection, indices}, g, Op::add)};
      })[0];
}

/// NumPy's rule: the indices' dimensions take the place of those that they index if those are neighbours,
/// and otherwise come first.
Selected select_indexed(const Tensor& x, const Tensors& indices, IndexRange range) {
  if (indices.size() > x.rank()) reject("{} cannot take {} indices", to_string(x.type()), indices.size());
  std::vector<int> dims;
  Shape common;
  for (int dim = 0; dim < indices.size(); ++dim) {
    if (!indices[dim]) continue;
    dims.push_back(dim);
    common = broadcast_shapes(common, indices[dim].shape());
  }
  const int place = !dims.empty() && dims.back() - dims[0] + 1 == dims.size() ? dims[0] : 0;
  const int common_rank = static_cast<int>(common.size());
  Selected selected{{{}, Axes(x.rank()), {}}, {}};
  Shape& shape = selected.selection.shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (dim == place) shape = join(shape, common);
    if (std::ranges::binary_search(dims, dim)) {
      selected.look_up(x, dim, indices[dim], axis_range(place, common_rank), range);
    } else {
      selected.selection.source[dim] = Index::axis(static_cast<int>(shape.size()));
      shape.push_back(x.size(dim));
    }
  }
  return selected;
}

Selected select_along(const Tensor& x, const Tensor& indices, int dim, IndexRange range) {
  Tensors list(dimension_of(x, dim));
  list.push_back(indices);
  return select_indexed(x, list, range);
}

Selected select_elements(const Tensor& x, const Tensor& indices, int dim, IndexRange range) {
  dim = dimension_of(x, dim);
  const auto misfit = [&] {
    reject("the indices {} do not fit {} along dimension {}", to_string(indices.type()), to_string(x.type()),
           dim);
  };
  if (indices.rank() != x.rank()) misfit();
  const Axes axes = axis_range(0, x.rank());
  Selected selected{{indices.shape(), axes, {}}, {}};
  selected.look_up(x, dim, indices, axes, range);
  for (int other = 0; other < x.rank(); ++other) {
    if (other == dim || is_nonnegative(x.size(other) - indices.size(other))) continue;
    if (is_below(x.size(other), indices.size(other))) misfit();
    // The sizes are only known later, so the position is looked up too, which checks it.
    selected.look_up(x, other, iota(x.graph(), indices.size(other)), {axes[other]}, range);
  }
  return selected;
}

Selected select_nd(const Tensor& x, const Tensor& indices, int batch_rank, IndexRange range) {
  const int outer = indices.rank() - 1;
  if (batch_rank < 0 || outer < batch_rank || !indices.size(-1).is_constant() ||
      batch_rank + indices.size(-1).constant_part() > x.rank() ||
      take_first(indices.shape(), batch_rank) != take_first(x.shape(), batch_rank)) {
    reject("{} are not coordinates in {} after {} shared dimensions", to_string(indices.type()),
           to_string(x.type()), batch_rank);
  }
  const int end = batch_rank + static_cast<int>(indices.size(-1).constant_part());
  const Shape points = drop_last(indices.shape());
  Selected selected{{join(points, drop_first(x.shape(), end)),
                     join(axis_range(0, end), axis_range(outer, x.rank() - end)),
                     {}},
                    {}};
  for (int dim = batch_rank; dim < end; ++dim)
    selected.look_up(x, dim, reshape(slice(indices, -1, dim - batch_rank, 1), points), axis_range(0, outer),
                     range);
  return selected;
}

}  // namespace

Tensor checked_indices(const Tensor& indices, const Index& size, IndexRange range) {
  require_integers("an index", indices);
  const Tensor wide = cast(indices, DType::i64);
  if (range == IndexRange::unchecked) return wide;
  const Scalar count = Scalar::index(size);
  const Tensor counted = range == IndexRange::from_zero ? wide : elementwise(wide, [&](const Scalar& index) {
    return select(less(index, 0), index + count, index);
  });
  const std::string& label = indices.graph().label();
  add_check(
      elementwise(counted,
                  [&](const Scalar& index) { return logical_or(less(index, 0), less_equal(count, index)); }),
      fmt::format("{}{}an index is out of range{}", label, label.empty() ? "" : ": ",
                  size.is_constant() ? " for a dimension of size " + to_string(size) : ""));
  return counted;
}

Tensor gather(const Tensor& x, const Tensor& indices, int dim, IndexRange range) {
  return read(x, select_along(x, indices, dim, range));
}

Tensor gather_gradient(const Tensor& gradient, const Tensor& indices, int dim, const Index& size) {
  // With the dimension in front, the rows of the scatter are as long as they can be.
  Tensor updates = gradient;
  for (int own = 0; own < indices.rank(); ++own) updates = move_dimension(updates, dim + own, own);
  const Tensor base = zeros(gradient, join({size}, drop_first(updates.shape(), indices.rank())));
  return move_dimension(scatter(base, indices, updates, 0, Op::add, IndexRange::unchecked), 0, dim);
}

Tensor gather_elements(const Tensor& x, const Tensor& indices, int dim, IndexRange range) {
  return read(x, select_elements(x, indices, dim, range));
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_rank, IndexRange range) {
  return read(x, select_nd(x, indices, batch_rank, range));
}

Tensor gather_indexed(const Tensor& x, const Tensors& indices, IndexRange range) {
  return read(x, select_indexed(x, indices, range));
}

Tensor scatter(const Tensor& base, const Tensor& indices, const Tensor& updates, int dim,
               ScatterCombine combine, IndexRange range) {
  return write(base, select_along(base, indices, dim, range), updates, combine);
}

Tensor scatter_elements(const Tensor& base, const Tensor& indices, const Tensor& updates, int dim,
                        ScatterCombine combine, IndexRange range) {
  Tensor used = updates;
  for (int own = 0; updates.rank() == indices.rank() && own < indices.rank(); ++own) {
    const Index& size = updates.size(own);
    if (size != 1 && size != indices.size(own) && !is_below(size, indices.size(own)))
      used = slice(used, own, 0, indices.size(own));
  }
  return write(base, select_elements(base, indices, dim, range), used, combine);
}

Tensor scatter_nd(const Tensor& base, const Tensor& indices, const Tensor& updates, ScatterCombine combine,
                  IndexRange range) {
  return write(base, select_nd(base, indices, 0, range), updates, combine);
}

Tensor scatter_indexed(const Tensor& base, const Tensors& indices, const Tensor& updates,
                       ScatterCombine combine, IndexRange range) {
  return write(base, select_indexed(base, indices, range), updates, combine);
}

}  // namespace vitrail
