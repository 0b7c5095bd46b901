#include "compiler/schedule/in_place.h"

#include <algorithm>

namespace vitrail {

bool can_scatter_in_place(const Graph& graph, const Scatter& scatter) {
  const auto* base = std::get_if<Compute>(&graph.producer(scatter.base).operation);
  return scatter.updates != scatter.base && scatter.rows != scatter.base &&
         (base == nullptr || !base->packing);
}

bool can_overwrite(const PrimitiveGraph& source, const TileGraph& group, int result, int operand) {
  const TileGraph::Tensor& old_value = group.tensors[operand];
  const int writer = group.tensors[result].producer;
  const TileGraph::Member& member = group.members[writer];
  const Primitive& primitive = *member.primitive;
  if (source.graph.type(old_value.value) != source.graph.type(group.tensors[result].value)) return false;
  if (source.primitives[source.graph.producer_index(old_value.value)].compute.packing) return false;
  if (primitive.kind == Primitive::Kind::scatter) {
    const auto& scatter = std::get<Scatter>(source.graph.nodes()[member.node].operation);
    return scatter.base == old_value.value && can_scatter_in_place(source.graph, scatter);
  }
  if (primitive.kind != Primitive::Kind::sweep || primitive.reduces() || !member.distinct) return false;

  // Every reader must be done with an element when it is overwritten: it feeds the writer, on the same tile.
  const auto same_tile = [&](const TileGraph::Member& reader, const Read& read) {
    if (!read.pointwise || !reader.distinct || reader.shifted != 0) return false;
    return std::ranges::equal(read.axis_of_dim, member.axis_of, {},
                              [&](int own) { return own < 0 ? -1 : reader.axis_of[own]; });
  };
  for (const int m : Bits{old_value.readers}) {
    const TileGraph::Member& reader = group.members[m];
    if (m != writer && !has(reader.descendants, writer)) return false;
    for (const Read& read : reader.primitive->reads) {
      if (read.access.value == old_value.value && !same_tile(reader, read)) return false;
    }
  }
  return true;
}

}  // namespace vitrail
