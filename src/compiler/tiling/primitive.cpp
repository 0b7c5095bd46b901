#include "compiler/tiling/primitive.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "compiler/simplify/constants.h"
#include "compiler/tiling/choices.h"
#include "compiler/tiling/strides.h"
#include "compiler/tiling/support.h"
#include "graph/rewrite.h"
#include "graph/signature.h"
#include "graph/tensor.h"
#include "graph/transform.h"

namespace vitrail {
namespace {

/// Vector instructions for one operation.
double instruction_count(Op op) {
  switch (op) {
    case Op::constant:
    case Op::argument:
    case Op::bitcast:
    case Op::rounded:
    case Op::load: return 0;
    case Op::divide:
    case Op::sqrt: return 8;
    case Op::exp: return 14;
    case Op::expm1:
    case Op::normal_cdf:
    case Op::sin:
    case Op::cos:
    case Op::log:
    case Op::tanh:
    case Op::sigmoid: return 24;
    case Op::log1p:
    case Op::atan:
    case Op::atan2:
    case Op::erf: return 36;
    case Op::pow:
    case Op::quotient:
    case Op::remainder: return 100;
    // The other functions are a call for each lane.
    default: return is_costly(op) ? 1000 : 1;
  }
}

Compute scatter_as_compute(Graph& graph, const Scatter& scatter) {
  const Tensor base(graph, scatter.base);
  const Tensor rows(graph, scatter.rows);
  Axes update = axis_range(0, base.rank());
  update[0] = Index::axis(base.rank());
  return {join(base.shape(), {rows.size(0)}),
          base.rank(),
          {base.at(axis_range(0, base.rank())), rows(update[0]), Tensor(graph, scatter.updates).at(update)}};
}

std::optional<Read::Sliding> sliding_along(const Index& index, const Compute& compute) {
  constexpr int64_t most_taps = 32;
  const Mask parallel = axes_in(index) & first_bits(compute.rank);
  if (!std::has_single_bit(parallel) || !has_constant_strides(index) ||
      variables_in(index, Variable::Kind::symbol) != 0)
    return std::nullopt;
  Read::Sliding sliding{.axis = *Bits{parallel}, .taps = axes_in(index) & ~parallel};
  const auto stride = [&](int axis) { return stride_along(index, axis).value().constant_part(); };
  sliding.reach = {stride(sliding.axis), index.constant_part(), index.constant_part()};
  for (const int tap : Bits{sliding.taps}) {
    const Index& count = compute.extents[tap];
    if (!count.is_constant() || count.constant_part() > most_taps || count == 0) return std::nullopt;
    (stride(tap) > 0 ? sliding.reach.high : sliding.reach.low) += stride(tap) * (count.constant_part() - 1);
  }
  return sliding.reach.scale > 0 ? std::optional(sliding) : std::nullopt;
}

Read describe_read(const Graph& graph, const Scalar& load, const Compute& compute, int lanes) {
  Read read{.access = load.access(), .axes = load.axes(), .pointwise = load.access().valid.empty()};
  const Shape& shape = graph.type(read.access.value).shape;
  for (int dim = 0; dim < shape.size(); ++dim) {
    const Index& index = read.access.indices[dim];
    const auto axis = index.as_variable(Variable::Kind::axis);
    const bool looked_up = std::ranges::count(read.access.lookups, dim) > 0;
    read.axis_of_dim.push_back(axis && !looked_up && compute.extents[*axis] == shape[dim] ? *axis : -1);
    read.pointwise &= read.axis_of_dim.back() >= 0 || (shape[dim] == 1 && !looked_up);
    read.affine &= has_constant_strides(index);
    if (read.axis_of_dim.back() >= 0 || looked_up || shape[dim] == 1) continue;
    if (std::optional<Read::Sliding> sliding = sliding_along(index, compute)) {
      sliding->dim = dim;
      sliding->size = std::max<int64_t>(evaluate(shape[dim], {.symbols = graph.typical_sizes()}), 1);
      read.sliding.push_back(*sliding);
    }
  }
  Mask looked_up = 0;
  for (const Scalar& lookup : load.operands()) looked_up |= lookup.axes();
  const Index offset = dense_offset(graph, read.access);
  for (const int axis : Bits{read.axes & ~looked_up}) {
    if (stride_along(offset, axis) == Index(1)) {
      read.unit_axis = axis;
    } else if (axis == last_parallel_axis(compute) && looked_up == 0 && lane_offsets(offset, axis, lanes)) {
      read.shuffled |= bit(axis);
    }
  }
  return read;
}

/// As a gather along every dimension, it may need any element.
Read whole_read(const Graph& graph, ValueId value) {
  const std::size_t rank = graph.type(value).shape.size();
  Read read{.access = {value, Axes(rank)}, .axis_of_dim = std::vector(rank, -1), .pointwise = false};
  for (int dim = 0; dim < rank; ++dim) read.access.lookups.push_back(dim);
  return read;
}

/// The number of terms of a reduction over a small window, or else 0.
int64_t window_terms(const Compute& compute) {
  constexpr int64_t most_terms = 4096;
  const Index terms = product(std::span(compute.extents).subspan(compute.rank));
  const bool is_small = terms.is_constant() && terms.constant_part() <= most_terms;
  return is_small && window_axes(compute.terms[0], compute.rank) != 0 ? terms.constant_part() : 0;
}

/// Cycles for one vector of points, were the vectors to run along `axis`.
double cycles_along(const Primitive& primitive, const std::vector<Scalar>& parts, int axis,
                    const Machine& machine) {
  const Compute& compute = primitive.compute;
  const double scattered = 2.0 * machine.lanes();
  double instructions = 0;
  for (const Scalar& part : parts) {
    if (has(part.axes(), axis) || part.axes() == 0) instructions += instruction_count(part.op());
  }
  bool gathers = false;
  for (const Read& read : primitive.reads) {
    if (has(read.shuffled, axis)) {
      instructions += 3;
    } else if (has(read.axes, axis)) {
      gathers |= read.unit_axis != axis;
      instructions += read.unit_axis == axis ? 1 : scattered;
    }
  }
  if (compute.combiner) {
    for (const Scalar& part : subexpressions(compute.combiner->combine))
      instructions += instruction_count(part.op());
  }
  if (axis < 0 || axis >= compute.rank || primitive.kind == Primitive::Kind::pack)
    return (instructions + 1) / machine.fma_units;
  const double store = axis == last_parallel_axis(compute) ? 1 : scattered;
  if (const int64_t terms = window_terms(compute); terms > 0) {
    // Neighbouring results share their loads, and each is stored once.
    const double unshared = gathers ? 1 : 0.4;
    return ((unshared * instructions) + (store / static_cast<double>(terms))) / machine.fma_units;
  }
  return (instructions + 1 + (store * (compute.combiner ? 2 : 1))) / machine.fma_units;
}

void choose_lane_axis(Primitive& primitive, const Machine& machine) {
  const std::vector<Scalar> parts = subexpressions(primitive.compute.terms);
  const int count = static_cast<int>(primitive.sizes.size());
  int first = 0;
  // Transposing in registers takes long to compile, and a constant is packed only once.
  if (const std::optional<Packing>& packing = primitive.compute.packing; packing && primitive.is_constant) {
    first = count - 1;
  } else if (packing && packing->panel > 0) {
    first = count - 2;
  }
  primitive.vector_cycles = cycles_along(primitive, parts, -1, machine);
  // The points of unrolled axes share one evaluation of all the formulas.
  const Mask unrolled = primitive.kind == Primitive::Kind::sweep && !primitive.reduces()
                            ? enumerated_axes(primitive.compute.terms, primitive.compute.extents)
                            : 0;
  primitive.untiled |= unrolled;
  double least = 0;
  for (int axis = count - 1; axis >= first; --axis) {
    if (primitive.compute.extents[axis] == 1 || has(primitive.untiled, axis)) continue;
    const int64_t size = primitive.sizes[axis];
    const double cycles = cycles_along(primitive, parts, axis, machine);
    const double terms = std::max(static_cast<double>(window_terms(primitive.compute)), 1.0);
    const double row_overhead = axis < primitive.compute.rank ? 2 / terms : 10;
    const double per_point =
        ((cycles * static_cast<double>(ceil_div(size, machine.lanes()))) + row_overhead) /
        static_cast<double>(size);
    if (primitive.lane_axis < 0 || per_point < least) {
      least = per_point;
      primitive.lane_axis = axis;
      primitive.vector_cycles = cycles;
    }
  }
  for (const int axis : Bits{unrolled}) primitive.vector_cycles /= static_cast<double>(primitive.sizes[axis]);
  const int rank = primitive.compute.rank;
  primitive.folds_window = primitive.reduces() && primitive.lane_axis >= 0 && primitive.lane_axis < rank &&
                           window_terms(primitive.compute) > 0;
  if (primitive.folds_window) primitive.untiled |= first_bits(count) & ~first_bits(rank);
}

Digest form_of(const Graph& graph, const Node& node, const Primitive& primitive, Constants& constants) {
  const std::vector<ValueId>& operands = primitive.operands;
  const auto position = [&](ValueId value) {
    return static_cast<int>(std::ranges::find(operands, value) - operands.begin());
  };
  Digest form = digest_of(rename_operands(node.operation, position));
  for (const ValueId operand : operands) {
    const auto* source = std::get_if<Compute>(&graph.producer(operand).operation);
    form.add(graph.type(operand).element).add(constants.contains(operand));
    if (source != nullptr && source->packing)
      form.add(source->packing->panel).add(source->packing->group).add(source->packing->depth_rank);
    for (const Index& size : graph.type(operand).shape) form.add(digest_of(size));
  }
  for (const Index& condition : primitive.support) form.add(digest_of(condition));
  return form;
}

Primitive describe(Graph& graph, const Node& node, std::vector<Index> support, Constants& constants,
                   const Machine& machine) {
  const std::vector<int64_t> symbols = graph.typical_sizes();
  Primitive primitive{.is_constant = constants.contains(node.results[0]),
                      .operands = operands_of(node.operation),
                      .support = std::move(support)};
  if (const auto* scatter = std::get_if<Scatter>(&node.operation)) {
    primitive.kind = Primitive::Kind::scatter;
    primitive.compute = scatter_as_compute(graph, *scatter);
    // Tasks own whole columns, so each sum has one order.
    primitive.untiled = bit(0) | bit(primitive.compute.rank);
    primitive.combine = scatter->combine;
  } else if (const auto* scan = std::get_if<Scan>(&node.operation)) {
    const Tensor operand(graph, scan->operand);
    primitive.kind = Primitive::Kind::scan;
    primitive.compute = {operand.shape(), operand.rank(), {operand.at(axis_range(0, operand.rank()))}};
    primitive.untiled = bit(scan->dim);
    primitive.combine = scan->combine;
  } else if (const auto* sort = std::get_if<Sort>(&node.operation)) {
    const Tensor keys(graph, sort->keys);
    primitive.kind = Primitive::Kind::sort;
    primitive.compute = {join(drop_last(keys.shape()), {sort->count, keys.size(-1)}),
                         keys.rank(),
                         {keys.at(join(axis_range(0, keys.rank() - 1), {Index::axis(keys.rank())}))}};
    primitive.untiled = bit(keys.rank() - 1) | bit(keys.rank());
  } else if (const auto* external = std::get_if<External>(&node.operation)) {
    primitive.kind = Primitive::Kind::external;
    primitive.compute = {external->result.shape, static_cast<int>(external->result.shape.size())};
    primitive.untiled = first_bits(primitive.compute.rank);
    primitive.external = *external;
    for (const ValueId operand : primitive.operands) primitive.reads.push_back(whole_read(graph, operand));
  } else if (const auto* compute = std::get_if<Compute>(&node.operation)) {
    primitive.compute = *compute;
    primitive.product = staged_product(graph, *compute, machine);
    primitive.kind = compute->packing ? Primitive::Kind::pack : Primitive::Kind::sweep;
    if (primitive.product) primitive.kind = Primitive::Kind::product;
  } else {
    return primitive;
  }
  if (primitive.is_ordered()) {
    for (Scalar& term : primitive.compute.terms) term = simplify(term, primitive.compute.extents);
  }
  primitive.sizes = evaluate(primitive.compute.extents, {.symbols = symbols});
  for (int64_t& size : primitive.sizes) size = std::max<int64_t>(size, 1);
  for (const Scalar& load : loads_in(primitive.compute.terms)) {
    primitive.reads.push_back(describe_read(graph, load, primitive.compute, machine.lanes()));
  }
  if (!primitive.product && !primitive.external) choose_lane_axis(primitive, machine);
  primitive.density = density_of(primitive.support, primitive.sizes, symbols);
  primitive.form = form_of(graph, node, primitive, constants);
  return primitive;
}

/// The most dimensions of a shape that grow with one dynamic size.
int degree_of(const Shape& shape) {
  std::array<int, max_symbols> counts{};
  for (const Index& size : shape) {
    for (const int symbol : Bits{variables_in(size, Variable::Kind::symbol)}) ++counts.at(symbol);
  }
  return std::ranges::max(counts);
}

}  // namespace

PrimitiveGraph::PrimitiveGraph(Graph staged, const Machine& machine)
    : graph(std::move(staged)), users(users_of_values(graph)), is_output(graph.value_count()) {
  std::vector<std::vector<Index>> supports = reduction_supports(graph);
  Constants constants(graph);
  for (const Node& node : graph.nodes()) {
    primitives.push_back(describe(graph, node, std::move(supports[primitives.size()]), constants, machine));
  }
  for (const Output& output : graph.outputs()) is_output[output.value] = true;
  const std::vector<int64_t> symbols = graph.typical_sizes();
  int input_degree = 1;
  for (const ValueId input : graph.inputs())
    input_degree = std::max(input_degree, degree_of(graph.type(input).shape));
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    outgrows_inputs.push_back(degree_of(graph.type(value).shape) > input_degree);
    bytes.push_back(static_cast<double>(byte_count(graph.type(value), symbols)));
    const auto runs_each_time = [&](int user) { return !primitives[user].is_constant; };
    if (constants.contains(value) && std::ranges::any_of(users[value], runs_each_time))
      constant_bytes += bytes.back();
  }
}

}  // namespace vitrail
