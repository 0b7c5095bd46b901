#include "compiler/simplify/layout.h"

#include <algorithm>
#include <numeric>

#include "compiler/simplify/arrangement.h"
#include "compiler/simplify/constants.h"
#include "compiler/simplify/inline.h"
#include "compiler/tiling/choices.h"
#include "compiler/tiling/product.h"
#include "compiler/tiling/strides.h"
#include "graph/bounds.h"
#include "graph/rewrite.h"
#include "graph/tensor.h"

namespace vitrail {
namespace {

/// What must have constant strides for vectors and register tiles to step through it.
std::vector<Index> addressing(const Graph& graph, const Compute& compute) {
  std::vector<Index> indices = loose_indices(compute.terms);
  for (const Scalar& load : loads_in(compute.terms)) indices.push_back(dense_offset(graph, load.access()));
  return indices;
}

class LayoutChooser {
 public:
  LayoutChooser(Graph& graph, const Machine& machine)
      : graph_(graph), constants_(graph), sizes_(graph.typical_sizes()), lanes_(machine.lanes()) {}

  std::vector<ValueId> add(const Compute& compute) {
    Arrangement node = arranged(compute, 0);
    // A split must not leave the lanes half empty. Shuffles serve such an axis better.
    const int last = last_parallel_axis(node.compute());
    if (last >= 0 && size(node.compute(), last) < lanes_) {
      const int origin = *Bits{node.origins(last)};
      if (compute.extents[origin] != node.compute().extents[last]) node = arranged(compute, bit(origin));
    }
    merge_as_operand(node);
    return node.add_to(graph_);
  }

  /// Adds a copy of a view, with its own dimensions in the operand's order. Returns the view's element.
  Scalar store(ValueId view) {
    const Compute compute = std::get<Compute>(graph_.producer(view).operation);
    return arranged(compute, first_bits(compute.rank)).add_element_to(graph_);
  }

 private:
  bool is_computed(ValueId value) {
    return !constants_.contains(value) && !std::holds_alternative<Input>(graph_.producer(value).operation);
  }

  /// An elementwise node can share tiles with the producer of its main read, if no axis is divided in these.
  std::vector<Index> followed_indices(const Compute& compute) {
    const std::optional<Scalar> read = compute.combiner ? std::nullopt : main_read(compute);
    return read && is_computed(read->access().value) ? read->access().indices : std::vector<Index>();
  }

  int64_t size(const Compute& compute, int axis) const {
    return evaluate(compute.extents[axis], {.symbols = sizes_});
  }

  Arrangement arranged(const Compute& compute, Mask kept) {
    Arrangement node(compute);
    node.split_divided_axes(
        kept, [&](const Compute& split) { return join(addressing(graph_, split), followed_indices(split)); });
    // A node that enumerates several axes is a transform, whose axes already suit its reader.
    if (!compute.combiner && std::popcount(enumerated_axes(compute.terms, compute.extents)) > 1) return node;
    const std::optional<int> columns = column_axis(node.compute());
    std::vector<int> order(node.compute().rank);
    std::iota(order.begin(), order.end(), 0);
    if (!columns) order = operand_order(node.compute());
    const int last = columns ? *columns : innermost_long_axis(node.compute(), order);
    if (last < 0 || last == last_parallel_axis(node.compute())) return node;
    std::erase(order, last);
    order.push_back(last);
    node.permute(order);
    return node;
  }

  /// Of a product: an axis of the factor that is better packed. That is a constant, or else a factor without
  /// windows, or else a matrix that all the other factor's dimensions share.
  std::optional<int> column_axis(const Compute& compute) {
    if (!is_sum_of_products(compute)) return std::nullopt;
    const Mask parallel = first_bits(compute.rank);
    const std::vector<Scalar>& factors = compute.terms[0].operands();
    const bool batched = (factors[0].axes() & factors[1].axes() & parallel) != 0;
    std::optional<int> best;
    std::tuple<bool, bool, bool, int> best_rank;
    for (int side = 0; side < 2; ++side) {
      const Mask own = factors[side].axes() & ~factors[1 - side].axes() & parallel;
      if (own == 0) continue;
      const int axis = column_among(compute, own);
      const bool others_own = (factors[1 - side].axes() & ~factors[side].axes() & parallel) != 0;
      const bool is_constant = constants_.cover(factors[side]);
      if (!others_own && !is_constant) return std::nullopt;
      const std::tuple rank(is_constant, (window_axes(factors[side], compute.rank) & own) == 0,
                            !batched && std::has_single_bit(own), axis);
      if (!best || rank > best_rank) std::tie(best, best_rank) = std::pair(axis, rank);
    }
    return best && size(compute, *best) >= shortest_product_side ? best : std::nullopt;
  }

  /// The last of these axes that fills a vector, or else the longest.
  int column_among(const Compute& compute, Mask axes) const {
    int best = -1;
    for (const int axis : Bits{axes}) {
      if (best < 0 || size(compute, axis) >= std::min<int64_t>(size(compute, best), lanes_)) best = axis;
    }
    return best;
  }

  /// The largest read. A computed tensor goes before an input, since its layout was chosen.
  std::optional<Scalar> main_read(const Compute& compute) {
    std::optional<Scalar> best;
    std::tuple<bool, double, bool, ValueId> best_rank;
    for (const Scalar& load : loads_in(compute.terms)) {
      const ValueId value = load.access().value;
      double points = 1;
      for (const int axis : Bits{load.axes() & first_bits(compute.rank)})
        points *= static_cast<double>(size(compute, axis));
      const bool is_input = std::holds_alternative<Input>(graph_.producer(value).operation);
      const std::tuple rank(!constants_.contains(value), points, !is_input, value);
      if (!best || rank > best_rank) std::tie(best, best_rank) = std::pair(load, rank);
    }
    return best;
  }

  /// The parallel axes in the order of the main read's dimensions. One that it lacks follows its neighbour.
  std::vector<int> operand_order(const Compute& compute) {
    std::vector<int> dim_of(compute.rank, -1);
    if (const std::optional<Scalar> read = main_read(compute)) {
      const Access& access = read->access();
      for (int dim = 0; dim < access.indices.size(); ++dim) {
        for (const int axis : Bits{axes_in(access.indices[dim]) & first_bits(compute.rank)})
          dim_of[axis] = dim;
      }
      for (std::size_t i = 0; i < access.lookups.size(); ++i) {
        for (const int axis : Bits{read->operands()[i].axes() & first_bits(compute.rank)})
          dim_of[axis] = dim_of[axis] < 0 ? access.lookups[i] : dim_of[axis];
      }
    }
    for (int axis = 1; axis < compute.rank; ++axis)
      dim_of[axis] = dim_of[axis] < 0 ? dim_of[axis - 1] : dim_of[axis];
    std::vector<int> order(compute.rank);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int axis) { return dim_of[axis]; });
    return order;
  }

  int innermost_long_axis(const Compute& compute, const std::vector<int>& order) const {
    const int present = last_parallel_axis(compute);
    if (present < 0) return -1;
    const int64_t enough = std::clamp<int64_t>(size(compute, present), 2, lanes_ / 2);
    const auto found = std::find_if(order.rbegin(), order.rend(), [&](int axis) {
      return axis == present || size(compute, axis) >= enough;
    });
    return *found;
  }

  /// Where one dimension of a computed operand is read with two axes, joins them, so that tiles can pass.
  void merge_as_operand(Arrangement& node) {
    // A product's columns stay in the blocks that it was written with, as attention's keys are.
    const int last = node.compute().rank - (is_sum_of_products(node.compute()) ? 3 : 2);
    for (int axis = last; axis >= 0; --axis) {
      const Compute& compute = node.compute();
      const Index joined = (Index::axis(axis) * compute.extents[axis + 1]) + Index::axis(axis + 1);
      const auto reads_joined = [&](const Scalar& load) {
        const Access& access = load.access();
        return std::ranges::count(access.indices, joined) > 0 && is_computed(access.value);
      };
      if (!std::ranges::any_of(loads_in(compute.terms), reads_joined)) continue;
      Arrangement merged = node;
      merged.merge(axis);
      if (std::ranges::all_of(join(addressing(graph_, merged.compute()), followed_indices(merged.compute())),
                              has_constant_strides))
        node = std::move(merged);
    }
  }

  Graph& graph_;
  Constants constants_;
  std::vector<int64_t> sizes_;
  int lanes_;
};

/// An output that is a view has to be copied, unless it only reshapes.
ValueId stored_form(Graph& graph, ValueId output, int lanes) {
  const std::optional<Scalar> definition = elementwise_definition(graph, output);
  if (!definition || !is_free(*definition)) return output;
  const Compute view = std::get<Compute>(graph.producer(output).operation);
  const Access& access = definition->access();
  if (definition->op() == Op::load && access.valid.empty() &&
      product(graph.type(access.value).shape) == product(view.extents) &&
      dense_offset(graph, access) ==
          simplify(dot(axis_range(0, view.rank), dense_strides(view.extents)), view.extents)) {
    return access.value;
  }
  Arrangement copy(view);
  copy.split_divided_axes(0, [&](const Compute& compute) { return addressing(graph, compute); });
  // Short rows would waste lanes, so they join the rows beside them where the source allows.
  while (copy.compute().rank > 1 && is_nonnegative(lanes - 1 - copy.compute().extents.back())) {
    Arrangement merged = copy;
    merged.merge(copy.compute().rank - 2);
    if (!std::ranges::all_of(addressing(graph, merged.compute()), has_constant_strides)) break;
    copy = std::move(merged);
  }
  graph.set_label(graph.producer(output).label);
  return graph.add(copy.compute())[0];
}

}  // namespace

Graph choose_layouts(const Graph& graph, const Machine& machine) {
  std::vector<bool> updates(graph.value_count());
  for (const Output& output : graph.outputs())
    updates[output.value] = updates[output.value] || output.overwrites;
  std::optional<LayoutChooser> chooser;
  const auto chooser_for = [&](Graph& target) -> LayoutChooser& {
    return chooser ? *chooser : chooser.emplace(target, machine);
  };
  const NodeRule add = [&](Graph& target, const Node& original, Operation operation) {
    const auto* compute = std::get_if<Compute>(&operation);
    if (compute == nullptr || updates[original.results[0]] ||
        (!compute->combiner && is_free(compute->terms[0])))
      return target.add(std::move(operation));
    return chooser_for(target).add(*compute);
  };
  Graph result =
      inline_views(graph, add, [&](Graph& target, ValueId view) { return chooser_for(target).store(view); });
  std::vector<Output> outputs = result.outputs();
  for (Output& output : outputs)
    output.value = output.overwrites ? output.value : stored_form(result, output.value, machine.lanes());
  result.set_outputs(std::move(outputs));
  return without_dead_nodes(result);
}

}  // namespace vitrail
