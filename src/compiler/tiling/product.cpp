#include "compiler/tiling/product.h"

#include <algorithm>

#include "graph/rewrite.h"
#include "graph/signature.h"
#include "graph/transform.h"

namespace vitrail {
namespace {

constexpr int64_t shortest_side = 4;

/// Cycles for one step along the depth. The right operand streams from the second cache level.
double step_cycles(const Machine& machine, int64_t rows, int64_t vectors) {
  if (rows == 0 || vectors == 0) return 0;
  constexpr double load_ports = 2;
  const double stream =
      static_cast<double>(vectors * machine.vector_bytes) / (0.5 * machine.caches[1].bytes_per_cycle);
  const double loads = static_cast<double>(rows + vectors) / load_ports;
  const double arithmetic = static_cast<double>(rows * vectors) / machine.fma_units;
  // Loads are not quite free even while they hide behind the arithmetic.
  return std::max({arithmetic, loads, stream, static_cast<double>(machine.fma_latency)}) + (0.2 * loads);
}

int longest_axis(Mask candidates, const std::vector<int64_t>& extents) {
  int best = -1;
  for (const int axis : Bits{candidates}) {
    if (best < 0 || extents[axis] >= extents[best]) best = axis;
  }
  return best;
}

bool streams_in_place(const Graph& graph, const Compute& product, const ProductForm& form) {
  if (form.left.op() != Op::load || !form.left.operands().empty() || !form.left.access().valid.empty())
    return false;
  return dense_stride(graph, form.left.access(), form.depth_axis) == Index(1) &&
         dense_stride(graph, form.left.access(), form.row_axis) &&
         product.extents[form.depth_axis] % form.dot.group == 0;
}

/// An input is in memory already, so its conversion is better done while packing than stored as well.
Scalar with_input_casts_inlined(const Graph& graph, const Scalar& operand) {
  return rewrite(operand, [&](const Scalar& x) {
    if (x.op() != Op::load || !x.operands().empty()) return x;
    const std::optional<Scalar> definition = elementwise_definition(graph, x.access().value);
    if (!definition || definition->op() != Op::cast || definition->operand(0).op() != Op::load) return x;
    const Node& source = graph.producer(definition->operand(0).access().value);
    return std::holds_alternative<Input>(source.operation) ? read_through(x.access(), *definition) : x;
  });
}

/// Adds a packed copy of `operand`, whose last dimensions are the product's axes `outer` and `inner`, and
/// reads it.
Scalar packed(Graph& graph, const Compute& product, const Scalar& operand, int outer, int inner,
              Packing packing) {
  std::vector<int> axes;
  for (const int axis : Bits{operand.axes() & ~bit(outer) & ~bit(inner)}) axes.push_back(axis);
  axes.insert(axes.end(), {outer, inner});

  Compute pack{.rank = static_cast<int>(axes.size()), .packing = packing};
  std::vector<Index> to_pack(product.extents.size());
  std::vector<Index> from_product;
  for (int dim = 0; dim < pack.rank; ++dim) {
    pack.extents.push_back(product.extents[axes[dim]]);
    to_pack[axes[dim]] = Index::axis(dim);
    from_product.push_back(Index::axis(axes[dim]));
  }
  pack.terms = {with_input_casts_inlined(graph, compose(operand, to_pack))};
  return Scalar::load({graph.add(std::move(pack))[0], from_product}, operand.type());
}

}  // namespace

DotInstruction choose_dot(const Machine& machine, DType left, DType right, DType sum) {
  DotInstruction best{sum, sum, sum, 1, ""};
  for (const DotInstruction& dot : machine.dots) {
    if (dot.accumulator == sum && dot.group > best.group && is_widening(left, dot.broadcast) &&
        is_widening(right, dot.vector)) {
      best = dot;
    }
  }
  return best;
}

RegisterTile choose_register_tile(const Machine& machine, int64_t rows, int64_t columns) {
  // Each row needs an address register, and taller tiles overflow the ways of a cache set.
  constexpr int tallest = 12;
  const int64_t all_vectors = ceil_div(columns, machine.lanes());
  RegisterTile best;
  double least = 0;
  for (int vectors = 1; vectors <= std::min<int64_t>(all_vectors, machine.vector_registers / 4); ++vectors) {
    const int height = std::min(tallest, (machine.vector_registers - vectors - 1) / vectors);
    const int64_t whole_panels = all_vectors / vectors;
    const int64_t whole_strips = rows / height;
    const auto strip = [&](int64_t strip_rows) {
      return (static_cast<double>(whole_panels) * step_cycles(machine, strip_rows, vectors)) +
             step_cycles(machine, strip_rows, all_vectors % vectors);
    };
    // A width that is no power of two fits few tile sizes, so it must win clearly.
    const double handicap =
        std::has_single_bit(static_cast<unsigned>(vectors)) || vectors == all_vectors ? 1 : 1.03;
    const double cycles =
        handicap * ((static_cast<double>(whole_strips) * strip(height)) + strip(rows % height));
    if (vectors == 1 || cycles < least) {
      least = cycles;
      best = {height, vectors};
    }
  }
  return best;
}

std::optional<ProductForm> match_product(const Compute& compute, std::span<const int64_t> sizes,
                                         const Machine& machine) {
  const Scalar& term = compute.terms[0];
  if (!compute.combiner || term.op() != Op::multiply || size_of(term.type()) != 4 ||
      !compute.combiner->is_sum()) {
    return std::nullopt;
  }
  const std::vector<int64_t> extents = evaluate(compute.extents, {.symbols = sizes});
  ProductForm form{.column_axis = compute.rank - 1, .left = term.operand(0), .right = term.operand(1)};
  while (form.column_axis >= 0 && compute.extents[form.column_axis] == 1) --form.column_axis;
  if (has(form.left.axes(), form.column_axis)) std::swap(form.left, form.right);
  if (has(form.left.axes(), form.column_axis) || !has(form.right.axes(), form.column_axis))
    return std::nullopt;

  const Mask parallel = first_bits(compute.rank);
  form.row_axis = longest_axis(form.left.axes() & ~form.right.axes() & parallel, extents);
  form.depth_axis = longest_axis(form.left.axes() & form.right.axes() & ~parallel, extents);
  if (form.row_axis < 0 || form.depth_axis < 0) return std::nullopt;
  if (std::min(extents[form.row_axis], extents[form.column_axis]) < shortest_side) return std::nullopt;

  const Scalar left = without_widening(form.left);
  const Scalar right = without_widening(form.right);
  form.dot = choose_dot(machine, left.type(), right.type(), term.type());
  form.left = cast(left, form.dot.broadcast);
  form.right = cast(right, form.dot.vector);
  form.tile = choose_register_tile(machine, extents[form.row_axis], extents[form.column_axis]);
  return form;
}

Graph stage_products(const Graph& graph, const Machine& machine) {
  const std::vector<int64_t> sizes = graph.typical_sizes();
  return without_dead_nodes(transform(graph, [&](Graph& target, const Node&, Operation operation) {
    auto* compute = std::get_if<Compute>(&operation);
    if (const auto form = compute != nullptr ? match_product(*compute, sizes, machine) : std::nullopt) {
      const int group = form->dot.group;
      const Scalar right = packed(target, *compute, form->right, form->depth_axis, form->column_axis,
                                  {form->tile.vectors * machine.lanes(), group});
      const Scalar left =
          streams_in_place(target, *compute, *form)
              ? form->left
              : packed(target, *compute, form->left, form->row_axis, form->depth_axis, {0, group});
      compute->terms = {left * right};
    }
    return target.add(std::move(operation));
  }));
}

std::optional<Index> dense_stride(const Graph& graph, const Access& access, int axis) {
  return stride_along(dot(access.indices, dense_strides(graph.type(access.value).shape)), axis);
}

}  // namespace vitrail
