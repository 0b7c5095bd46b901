#include "compiler/tiling/product.h"

#include <algorithm>

#include "compiler/tiling/strides.h"
#include "graph/rewrite.h"

namespace vitrail {
namespace {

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

int tile_height(const Machine& machine, int vectors) {
  // Each row needs an address register, and taller tiles overflow the ways of a cache set.
  constexpr int tallest = 12;
  return std::min(tallest, (machine.vector_registers - vectors - 1) / vectors);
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
  const int64_t all_vectors = ceil_div(columns, machine.lanes());
  RegisterTile best;
  double least = 0;
  for (int vectors = 1; vectors <= std::min<int64_t>(all_vectors, machine.vector_registers / 4); ++vectors) {
    const int height = tile_height(machine, vectors);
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

bool is_sum_of_products(const Compute& compute) {
  const Scalar& term = compute.terms[0];
  return compute.combiner && term.op() == Op::multiply && size_of(term.type()) == 4 &&
         compute.combiner->is_sum();
}

std::optional<ProductForm> match_product(const Compute& compute) {
  if (!is_sum_of_products(compute)) return std::nullopt;
  ProductForm form{.column_axis = last_parallel_axis(compute),
                   .left = without_widening(compute.terms[0].operand(0)),
                   .right = without_widening(compute.terms[0].operand(1))};
  if (has(form.left.axes(), form.column_axis)) std::swap(form.left, form.right);
  if (has(form.left.axes(), form.column_axis) || !has(form.right.axes(), form.column_axis))
    return std::nullopt;
  form.row_axes = form.left.axes() & ~form.right.axes() & first_bits(compute.rank);
  form.depth_axes = form.left.axes() & form.right.axes() & ~first_bits(compute.rank);
  return form.depth_axes == 0 ? std::nullopt : std::optional(form);
}

std::optional<ProductForm> staged_product(const Graph& graph, const Compute& compute,
                                          const Machine& machine) {
  std::optional<ProductForm> form = match_product(compute);
  if (!form || form->right.op() != Op::load) return std::nullopt;
  const auto* pack = std::get_if<Compute>(&graph.producer(form->right.access().value).operation);
  if (pack == nullptr || !pack->packing || pack->packing->panel == 0) return std::nullopt;
  for (int dim = pack->rank - 1 - pack->packing->depth_rank; dim < pack->rank - 1; ++dim)
    form->depth_order.push_back(form->right.access().indices[dim].as_variable(Variable::Kind::axis).value());
  form->dot = choose_dot(machine, form->left.type(), form->right.type(), compute.terms[0].type());
  const int vectors = pack->packing->panel / machine.lanes();
  // Rows that may be padding have a pointer each, and a few more registers to choose it.
  constexpr int tallest_padded = 8;
  const int height = tile_height(machine, vectors);
  form->tile = {form->left.access().valid.empty() ? height : std::min(height, tallest_padded), vectors};
  return form;
}

}  // namespace vitrail
