#include "compiler/tiling/primitive.h"

#include <algorithm>
#include <unordered_map>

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
    case Op::erf: return 36;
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

Read describe_read(const Graph& graph, const Scalar& load, const Shape& extents) {
  Read read{.access = load.access(), .axes = load.axes(), .pointwise = load.access().valid.empty()};
  const Shape& shape = graph.type(read.access.value).shape;
  for (int dim = 0; dim < shape.size(); ++dim) {
    const Index& index = read.access.indices[dim];
    const auto axis = index.as_variable(Variable::Kind::axis);
    const bool looked_up = std::ranges::count(read.access.lookups, dim) > 0;
    read.axis_of_dim.push_back(axis && !looked_up && extents[*axis] == shape[dim] ? *axis : -1);
    read.pointwise &= read.axis_of_dim.back() >= 0 || (shape[dim] == 1 && !looked_up);
    read.affine &= has_constant_strides(index);
  }
  for (const int axis : Bits{read.axes}) {
    if (dense_stride(graph, read.access, axis) == Index(1)) read.unit_axis = axis;
  }
  return read;
}

/// Cycles for one vector of points, were the vectors to run along `axis`.
double cycles_along(const Primitive& primitive, const std::vector<Scalar>& parts, int axis,
                    const Machine& machine) {
  const Compute& compute = primitive.compute;
  const double scattered = 2.0 * machine.lanes();
  double instructions = 1;
  for (const Scalar& part : parts) {
    if (has(part.axes(), axis) || part.axes() == 0) instructions += instruction_count(part.op());
  }
  for (const Read& read : primitive.reads) {
    if (has(read.axes, axis)) instructions += read.unit_axis == axis ? 1 : scattered;
  }
  if (compute.combiner) {
    for (const Scalar& part : subexpressions(compute.combiner->combine))
      instructions += instruction_count(part.op());
  }
  if (axis >= 0 && axis < compute.rank && primitive.kind != Primitive::Kind::pack) {
    const bool unit = product(std::span(compute.extents).first(compute.rank).subspan(axis + 1)) == 1;
    instructions += (unit ? 1 : scattered) * (compute.combiner ? 2 : 1);
  }
  return instructions / machine.fma_units;
}

void choose_lane_axis(Primitive& primitive, const Machine& machine) {
  const std::vector<Scalar> parts = subexpressions(primitive.compute.terms);
  const int count = static_cast<int>(primitive.sizes.size());
  const int first = primitive.kind == Primitive::Kind::pack ? count - 2 : 0;
  primitive.vector_cycles = cycles_along(primitive, parts, -1, machine);
  double least = 0;
  for (int axis = count - 1; axis >= first; --axis) {
    if (primitive.compute.extents[axis] == 1 || has(primitive.untiled, axis)) continue;
    const int64_t size = primitive.sizes[axis];
    const double cycles = cycles_along(primitive, parts, axis, machine);
    const double row_overhead = axis < primitive.compute.rank ? 2 : 10;
    const double per_point =
        ((cycles * static_cast<double>(ceil_div(size, machine.lanes()))) + row_overhead) /
        static_cast<double>(size);
    if (primitive.lane_axis < 0 || per_point < least) {
      least = per_point;
      primitive.lane_axis = axis;
      primitive.vector_cycles = cycles;
    }
  }
}

Digest form_of(const Graph& graph, const Node& node, const Primitive& primitive) {
  const std::vector<ValueId>& operands = primitive.operands;
  const auto position = [&](ValueId value) {
    return static_cast<int>(std::ranges::find(operands, value) - operands.begin());
  };
  Digest form = digest_of(rename_operands(node.operation, position));
  for (const ValueId operand : operands) {
    const auto* source = std::get_if<Compute>(&graph.producer(operand).operation);
    form.add(graph.type(operand).element)
        .add(source != nullptr && source->packing ? source->packing->panel : -1);
    for (const Index& size : graph.type(operand).shape) form.add(digest_of(size));
  }
  for (const Index& condition : primitive.support) form.add(digest_of(condition));
  return form;
}

Primitive describe(Graph& graph, const Node& node, std::vector<Index> support, const Machine& machine) {
  const std::vector<int64_t> symbols = graph.typical_sizes();
  Primitive primitive{.operands = operands_of(node.operation), .support = std::move(support)};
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
  } else if (const auto* compute = std::get_if<Compute>(&node.operation)) {
    primitive.compute = *compute;
    primitive.product = match_product(*compute, symbols, machine);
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
    primitive.reads.push_back(describe_read(graph, load, primitive.compute.extents));
  }
  if (!primitive.product) choose_lane_axis(primitive, machine);
  primitive.density = density_of(primitive.support, primitive.sizes, symbols);
  primitive.form = form_of(graph, node, primitive);
  return primitive;
}

}  // namespace

PrimitiveGraph::PrimitiveGraph(Graph staged, const Machine& machine)
    : graph(std::move(staged)), users(users_of_values(graph)), is_output(graph.value_count()) {
  std::vector<std::vector<Index>> supports = reduction_supports(graph);
  for (const Node& node : graph.nodes()) {
    primitives.push_back(describe(graph, node, std::move(supports[primitives.size()]), machine));
  }
  for (const Output& output : graph.outputs()) is_output[output.value] = true;
  const std::vector<int64_t> symbols = graph.typical_sizes();
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    bytes.push_back(static_cast<double>(byte_count(graph.type(value), symbols)));
  }
}

}  // namespace vitrail
