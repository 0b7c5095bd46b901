#include "compiler/tiling/stage.h"

#include <algorithm>

#include "compiler/simplify/constants.h"
#include "compiler/tiling/copies.h"
#include "compiler/tiling/product.h"
#include "compiler/tiling/strides.h"
#include "graph/rewrite.h"
#include "graph/tensor.h"
#include "graph/transform.h"

namespace vitrail {
namespace {

/// A product's inner loop should be at least this long, to hide its start.
constexpr int64_t shortest_run = 8;
/// A copy of a strided operand is repaid if it is read this many times.
constexpr int64_t fewest_reuses = 4;

bool is_plain_load(const Scalar& x) { return x.op() == Op::load && x.operands().empty(); }

/// An input is in memory already, so its conversion is better done while packing than stored as well.
Scalar with_input_casts_inlined(const Graph& graph, const Scalar& operand) {
  return rewrite(operand, [&](const Scalar& x) {
    if (!is_plain_load(x)) return x;
    const std::optional<Scalar> definition = elementwise_definition(graph, x.access().value);
    if (!definition || definition->op() != Op::cast || definition->operand(0).op() != Op::load) return x;
    const Node& source = graph.producer(definition->operand(0).access().value);
    return std::holds_alternative<Input>(source.operation) ? read_through(x.access(), *definition) : x;
  });
}

class Stager {
 public:
  Stager(Graph& graph, const Machine& machine)
      : graph_(graph), machine_(machine), sizes_(graph.typical_sizes()), constants_(graph), copier_(graph) {}

  void stage(Compute& compute) {
    extents_ = compute.extents;
    const std::optional<ProductForm> form = match_product(compute);
    // A constant is packed for nothing, so even one row gains by it.
    if (form && size(bit(form->column_axis)) >= shortest_product_side &&
        (size(form->row_axes) >= shortest_product_side || constants_.cover(form->right))) {
      stage_product(compute, *form);
    } else {
      stage_sweep(compute);
    }
  }

 private:
  /// A product's left operand as its kernel will read it, and the axis of the inner loop.
  struct Left {
    Scalar load;
    int inner = -1;
    DotInstruction dot;
  };

  int64_t size(Mask axes) const {
    Index count = 1;
    for (const int axis : Bits{axes}) count *= extents_[axis];
    return evaluate(count, {.symbols = sizes_});
  }

  int64_t element_count(const Scalar& load) const {
    return evaluate(product(graph_.type(load.access().value).shape), {.symbols = sizes_});
  }

  bool is_unit(const Scalar& x, int axis) const {
    return is_plain_load(x) && dense_stride(graph_, x.access(), axis) == Index(1);
  }

  /// The axis along which `x` is contiguous, if it is at least `enough` long; or else the longest.
  int run_axis(const Scalar& x, Mask candidates, int64_t enough) const {
    int best = -1;
    for (const int axis : Bits{candidates}) {
      if (size(bit(axis)) >= enough && is_unit(x, axis)) return axis;
      if (best < 0 || size(bit(axis)) >= size(bit(best))) best = axis;
    }
    return best;
  }

  /// The only dimension whose index has the axis, or -1.
  static int dimension_with(const Scalar& load, int axis) {
    const std::vector<Index>& indices = load.access().indices;
    const auto uses_it = [&](const Index& index) { return has(axes_in(index), axis); };
    if (std::ranges::count_if(indices, uses_it) != 1) return -1;
    return static_cast<int>(std::ranges::find_if(indices, uses_it) - indices.begin());
  }

  /// Adds a packed copy of `operand` whose last dimensions are the axes `last`, and reads it.
  Scalar packed(const Scalar& operand, const std::vector<int>& last, Packing packing) {
    std::vector<int> axes;
    for (const int axis : Bits{operand.axes()}) {
      if (std::ranges::count(last, axis) == 0) axes.push_back(axis);
    }
    axes.insert(axes.end(), last.begin(), last.end());
    Compute pack{.extents = Shape(axes.size() < 2 ? 1 : 0, 1), .packing = packing};
    std::vector<Index> to_pack(extents_.size());
    std::vector<Index> from_product(pack.extents.size());
    for (const int axis : axes) {
      to_pack[axis] = Index::axis(static_cast<int>(pack.extents.size()));
      pack.extents.push_back(extents_[axis]);
      from_product.push_back(Index::axis(axis));
    }
    pack.rank = static_cast<int>(pack.extents.size());
    pack.terms = {with_input_casts_inlined(graph_, compose(operand, to_pack))};
    return Scalar::load({graph_.add(std::move(pack))[0], from_product}, operand.type());
  }

  /// Windows overlap, so packing them would multiply the data. They are read where they lie: along the
  /// channels, with padding as rows of zeros, or from a padded copy if there are too few channels.
  /// That has its channels last, if it has any, so that they lengthen the run along the taps.
  std::optional<Left> windows_in_place(const ProductForm& form, Mask windows, const DotInstruction& best) {
    Scalar load = form.left;
    for (const Index& condition : load.access().valid) windows |= axes_in(condition);
    const DType sum = best.accumulator;
    const DotInstruction plain = choose_dot(machine_, sum, sum, sum);
    const int channel = run_axis(load, form.depth_axes & ~windows, shortest_run);
    if (channel >= 0 && extents_[channel].is_constant() && size(bit(channel)) >= shortest_run) {
      const int dim = dimension_with(load, channel);
      if (dim < 0 || stride_along(load.access().indices[dim], channel) != Index(1)) return std::nullopt;
      const DotInstruction& dot = extents_[channel] % best.group == 0 ? best : plain;
      if (!is_unit(load, channel) || load.type() != dot.broadcast)
        load = copier_.with_dimension_last(load, dim, dot.broadcast);
      return Left{load, channel, dot};
    }
    const bool runs_are_short = size(bit(run_axis(load, form.depth_axes, 1))) < 2 * shortest_run;
    if (channel >= 0 && extents_[channel].is_constant() && runs_are_short) {
      const int dim = dimension_with(load, channel);
      const std::optional<Scalar> grouped = dim >= 0 && load.access().indices[dim] == Index::axis(channel)
                                                ? copier_.padded_in_groups(load, extents_, dim, best)
                                                : std::nullopt;
      if (grouped) return Left{*grouped, channel, best};
    }
    const std::optional<Scalar> whole =
        load.access().valid.empty() && load.type() == sum ? load : copier_.padded(load, extents_, sum);
    if (!whole) return std::nullopt;
    return Left{*whole, run_axis(*whole, form.depth_axes, 1), plain};
  }

  /// Whether the only windows are long ones that lie side by side, as the rows of a reshaped matrix do.
  bool reads_blocks(const ProductForm& form, Mask windows) const {
    const int64_t length = size(form.depth_axes);
    if (!std::has_single_bit(form.depth_axes) || length < 2 * shortest_run) return false;
    const auto stride = [&](int axis) {
      return evaluate(dense_stride(graph_, form.left.access(), axis).value(), {.symbols = sizes_});
    };
    const int depth = *Bits{form.depth_axes};
    for (const int axis : Bits{windows & form.row_axes}) {
      if (stride(axis) < length * stride(depth)) return false;
    }
    return true;
  }

  Left stage_left(const Compute& compute, const ProductForm& form) {
    const DotInstruction dot =
        choose_dot(machine_, form.left.type(), form.right.type(), compute.terms[0].type());
    const bool is_strided =
        is_plain_load(form.left) && has_constant_strides(dense_offset(graph_, form.left.access()));
    const Mask windows = window_axes(form.left, compute.rank);
    if (is_strided && (windows & form.row_axes) != 0 && !reads_blocks(form, windows)) {
      // An index that a whole group of channels shares is no window.
      Mask sliding = 0;
      for (const Index& index : form.left.access().indices)
        sliding |= (axes_in(index) & form.row_axes) != 0 ? axes_in(index) : 0;
      if (const std::optional<Left> left = windows_in_place(form, sliding, dot)) return *left;
    }
    const int inner = run_axis(form.left, form.depth_axes, 2 * shortest_run);
    const Scalar left = cast(form.left, dot.broadcast);
    if (is_strided && is_unit(left, inner) && left.access().valid.empty() && extents_[inner] % dot.group == 0)
      return {left, inner, dot};
    std::vector<int> last;
    for (const int axis : Bits{form.row_axes}) last.push_back(axis);
    last.push_back(inner);
    return {packed(left, last, {0, dot.group}), inner, dot};
  }

  void stage_product(Compute& compute, const ProductForm& form) {
    const Left left = stage_left(compute, form);
    std::vector<int> last;
    for (const int axis : Bits{form.depth_axes & ~bit(left.inner)}) last.push_back(axis);
    std::ranges::stable_sort(last, std::greater(), [&](int axis) {
      return evaluate(dense_stride(graph_, left.load.access(), axis).value(), {.symbols = sizes_});
    });
    last.push_back(left.inner);
    const RegisterTile tile =
        choose_register_tile(machine_, size(form.row_axes), size(bit(form.column_axis)));
    const Packing packing{tile.vectors * machine_.lanes(), left.dot.group, static_cast<int>(last.size())};
    last.push_back(form.column_axis);
    const Scalar right = packed(cast(form.right, left.dot.vector), last, packing);
    const DType sum = compute.terms[0].type();
    compute.terms = {cast(left.load, sum) * cast(right, sum)};
  }

  bool needs_gather(const Scalar& load, int axis) const {
    return has(load.axes(), axis) && !is_unit(load, axis) &&
           !lane_offsets(dense_offset(graph_, load.access()), axis, machine_.lanes());
  }

  /// Transposes the operands that the last axis would read with a stride.
  void stage_sweep(Compute& compute) {
    const int lane = last_parallel_axis(compute);
    const std::vector<Scalar> loads = loads_in(compute.terms);
    if (lane < 0 || loads.empty() || size(bit(lane)) < shortest_product_side) return;
    const Scalar largest = std::ranges::max(loads, {}, [&](const Scalar& load) { return size(load.axes()); });
    // Its lanes will run along a reduction axis instead.
    if (compute.combiner && needs_gather(largest, lane)) return;
    if (!compute.combiner && needs_gather(largest, lane) && copier_.mark_transposing(compute)) return;
    const int64_t points = size(first_bits(static_cast<int>(extents_.size())));
    for (Scalar& term : compute.terms) {
      term = rewrite(term, [&](const Scalar& x) {
        if (!is_plain_load(x) || is_unit(x, lane)) return x;
        const int dim = dimension_with(x, lane);
        if (dim < 0 || stride_along(x.access().indices[dim], lane) != Index(1)) return x;
        const bool is_reused =
            points >= fewest_reuses * element_count(x) || constants_.contains(x.access().value);
        const bool is_transposed = !compute.combiner && points >= element_count(x) && needs_gather(x, lane) &&
                                   size(bit(lane)) >= shortest_run;
        return is_reused || is_transposed ? copier_.with_dimension_last(x, dim, x.type()) : x;
      });
    }
  }

  Graph& graph_;
  const Machine& machine_;
  std::vector<int64_t> sizes_;
  Constants constants_;
  Copier copier_;
  Shape extents_;  ///< Of the node in hand.
};

}  // namespace

Graph stage_operands(const Graph& graph, const Machine& machine) {
  std::optional<Stager> stager;
  Constants constants(graph);
  return without_dead_nodes(transform(graph, [&](Graph& target, const Node& original, Operation operation) {
    if (!stager) stager.emplace(target, machine);
    auto* compute = std::get_if<Compute>(&operation);
    if (compute != nullptr && (compute->combiner || !constants.contains(original.results[0])))
      stager->stage(*compute);
    return target.add(std::move(operation));
  }));
}

}  // namespace vitrail
