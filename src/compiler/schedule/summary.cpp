#include "compiler/schedule/summary.h"

#include <algorithm>
#include <array>

#include "graph/rewrite.h"

namespace vitrail {
namespace {

std::string name_of_axis(int axis) { return {static_cast<char>(axis < 26 ? 'a' + axis : 'A' + axis - 26)}; }

double operations_in(const std::vector<Scalar>& expressions) {
  return static_cast<double>(std::ranges::count_if(subexpressions(expressions), [](const Scalar& part) {
    return !part.operands().empty() && part.op() != Op::load;
  }));
}

double operations_per_point(const Primitive& primitive) {
  if (primitive.product) return 2 * primitive.density;
  // These have more points than work, so a count would mislead.
  if (primitive.kind == Primitive::Kind::scatter || primitive.kind == Primitive::Kind::sort) return 0;
  if (primitive.kind == Primitive::Kind::scan) return 1;
  if (primitive.external) return 0;
  const Compute& compute = primitive.compute;
  const double combining = compute.combiner ? operations_in(compute.combiner->combine) : 0;
  return (operations_in(compute.terms) + combining) * primitive.density;
}

KernelSummary::Member summary_of(const TileGraph::Member& member, const Machine& machine) {
  static constexpr std::array kinds{"", "sweep", "pack", "product", "scatter", "scan", "sort", "external"};
  const Primitive& primitive = *member.primitive;
  const bool folds = primitive.kind == Primitive::Kind::sweep && primitive.reduces();
  KernelSummary::Member summary{.kind = folds ? "fold" : kinds.at(static_cast<std::size_t>(primitive.kind)),
                                .extents = primitive.compute.extents,
                                .operations_per_point = operations_per_point(primitive)};
  for (const int axis : member.axis_of) {
    if (axis >= 0) summary.axes += (has(member.reduced, axis) ? "+" : "") + name_of_axis(axis);
  }
  if (const auto& product = primitive.product) {
    summary.register_rows = product->tile.rows;
    summary.register_columns = product->tile.vectors * machine.lanes();
    summary.operand_type = product->dot.vector;
    summary.products_per_lane = product->dot.group;
  }
  return summary;
}

/// Whether a sweep of the block writes to the buffer.
bool stores_to(const kernel::Block& block, int buffer) {
  return std::ranges::any_of(block, [&](const kernel::Statement& statement) {
    if (const auto* loop = std::get_if<kernel::Loop>(&statement.kind)) return stores_to(loop->body, buffer);
    if (const auto* guard = std::get_if<kernel::Guard>(&statement.kind))
      return stores_to(guard->body, buffer);
    const auto* sweep = std::get_if<kernel::Sweep>(&statement.kind);
    return sweep != nullptr && std::ranges::any_of(sweep->stores, [&](const kernel::Store& store) {
             return std::ranges::count(store.targets, buffer,
                                       [](const Scalar& x) { return x.access().value; }) > 0;
           });
  });
}

KernelSummary::Place place_of(const TileGraph& group, const kernel::Kernel& kernel, int tensor) {
  using Place = KernelSummary::Place;
  if (!kernel.buffers[tensor].scratch_offset) return Place::memory;
  const bool swept = group.members[group.tensors[tensor].producer].primitive->kind == Primitive::Kind::sweep;
  return swept && !stores_to(kernel.body, tensor) ? Place::registers : Place::scratch;
}

}  // namespace

KernelSummary summary_of(const TileGraph& group, const Tiling& tiling, const kernel::Kernel& kernel,
                         const Machine& machine) {
  KernelSummary summary;
  for (int axis = 0; axis < group.axes.size(); ++axis)
    summary.axes.push_back({name_of_axis(axis), group.axes[axis].extent});
  for (const Cut& cut : tiling.tasks) summary.axes[cut.axis].task_tile = cut.tile;
  for (const Cut& cut : tiling.loops) summary.axes[cut.axis].loop_tile = cut.tile;
  for (const TileGraph::Member& member : group.members)
    summary.members.push_back(summary_of(member, machine));
  for (int index = 0; index < group.tensors.size(); ++index) {
    const kernel::Buffer& buffer = kernel.buffers[index];
    summary.tensors.push_back(
        {place_of(group, kernel, index), {buffer.type, buffer.shape}, group.tensors[index].producer});
    for (const int reader : Bits{group.tensors[index].readers})
      summary.tensors.back().readers.push_back(reader);
  }
  return summary;
}

}  // namespace vitrail
