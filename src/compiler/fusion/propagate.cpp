#include "compiler/fusion/propagate.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/fusion/halos.h"

namespace vitrail {
namespace {

bool escapes(const PrimitiveGraph& source, std::span<const int> nodes, ValueId value) {
  return source.is_output[value] || std::ranges::any_of(source.users[value], [&](int user) {
           return !std::ranges::binary_search(nodes, user);
         });
}

/// Disjoint sets of the members' axes.
class AxisSets {
 public:
  struct Set {
    int parent = 0;
    Mask members = 0;
    Mask after_reduction = 0;  ///< Members that need a reduction over it to be complete.
    bool whole = false;
    bool slides = false;  ///< Joined through a window.
  };

  explicit AxisSets(const TileGraph& group) {
    for (int m = 0; m < group.members.size(); ++m) {
      const Primitive& primitive = *group.members[m].primitive;
      first_.push_back(static_cast<int>(sets_.size()));
      for (int axis = 0; axis < primitive.sizes.size(); ++axis) {
        sets_.push_back({static_cast<int>(sets_.size()), bit(m),
                         axis < primitive.compute.rank ? 0 : group.members[m].descendants,
                         has(primitive.untiled, axis)});
      }
    }
  }

  Set& of(int member, int axis) {
    int root = first_[member] + axis;
    while (sets_[root].parent != root) root = sets_[root].parent;
    return sets_[root];
  }

  static void unite(Set& a, Set& b) {
    if (&a == &b) return;
    a.whole |= b.whole || (a.members & b.members) != 0;
    a.slides |= b.slides;
    a.members |= b.members;
    a.after_reduction |= b.after_reduction;
    b.parent = a.parent;
  }

  static bool can_unite_freely(const Set& a, const Set& b) {
    return ((a.members & b.members) | (a.members & b.after_reduction) | (b.members & a.after_reduction)) ==
               0 &&
           a.whole == b.whole && !a.slides && !b.slides;
  }

 private:
  std::vector<int> first_;
  std::vector<Set> sets_;
};

void add_members(TileGraph& group, const PrimitiveGraph& source, std::span<const int> nodes) {
  const auto add_tensor = [&](ValueId value, int producer, bool stored) {
    group.tensors.push_back(
        {value, producer, 0, stored, size_of(source.graph.type(value).element), source.bytes[value],
         source.producer(value).is_constant ? source.constant_bytes : 0, source.outgrows_inputs[value]});
  };
  for (int m = 0; m < nodes.size(); ++m) {
    TileGraph::Member member{.node = nodes[m], .primitive = &source.primitives[nodes[m]]};
    for (const ValueId operand : member.primitive->operands) {
      if (group.tensor_of(operand) < 0) add_tensor(operand, -1, true);
      TileGraph::Tensor& tensor = group.tensors[group.tensor_of(operand)];
      tensor.readers |= bit(m);
      member.inputs |= bit(tensor.producer);
    }
    for (const ValueId result : source.graph.nodes()[nodes[m]].results) {
      add_tensor(result, m, escapes(source, nodes, result));
      member.escapes |= group.tensors.back().stored;
    }
    group.members.push_back(std::move(member));
  }
  for (int m = static_cast<int>(nodes.size()) - 1; m >= 0; --m) {
    for (const int input : Bits{group.members[m].inputs})
      group.members[input].descendants |= bit(m) | group.members[m].descendants;
  }
}

/// False if a product would read a scratch tile without constant strides.
bool join_along_edges(const TileGraph& group, AxisSets& sets) {
  for (int m = 0; m < group.members.size(); ++m) {
    for (const Read& read : group.members[m].primitive->reads) {
      const int producer = group.tensors[group.tensor_of(read.access.value)].producer;
      if (producer < 0) continue;
      if (!read.affine && group.members[m].primitive->product) return false;
      for (int dim = 0; dim < read.axis_of_dim.size(); ++dim) {
        const auto sliding = std::ranges::find(read.sliding, dim, &Read::Sliding::dim);
        if (read.axis_of_dim[dim] >= 0) {
          AxisSets::unite(sets.of(producer, dim), sets.of(m, read.axis_of_dim[dim]));
        } else if (sliding != read.sliding.end() && passes_tiles(read, *sliding)) {
          sets.of(producer, dim).slides = true;
          AxisSets::unite(sets.of(producer, dim), sets.of(m, sliding->axis));
        } else {
          sets.of(producer, dim).whole = true;
        }
      }
    }
  }
  return true;
}

/// Members that read the same outside tensor share its tiles, where that costs no loop.
void join_along_shared_operands(const TileGraph& group, AxisSets& sets) {
  std::map<std::pair<ValueId, int>, std::vector<std::pair<int, int>>> readers;
  for (int m = 0; m < group.members.size(); ++m) {
    for (const Read& read : group.members[m].primitive->reads) {
      for (int dim = 0; dim < read.axis_of_dim.size(); ++dim) {
        if (read.axis_of_dim[dim] < 0) continue;
        auto& earlier = readers[{read.access.value, dim}];
        for (const auto& [other, axis] : earlier) {
          AxisSets::Set& a = sets.of(other, axis);
          AxisSets::Set& b = sets.of(m, read.axis_of_dim[dim]);
          if (AxisSets::can_unite_freely(a, b)) AxisSets::unite(a, b);
        }
        earlier.emplace_back(m, read.axis_of_dim[dim]);
      }
    }
  }
}

/// Numbers the sets, those of the results' dimensions first, so that tasks are in the order of their tiles.
bool number_axes(TileGraph& group, AxisSets& sets) {
  std::map<int, int> numbers;
  const auto number = [&](int m, int axis) {
    const Primitive& primitive = *group.members[m].primitive;
    if (primitive.compute.extents[axis] == 1) return -1;
    const AxisSets::Set& set = sets.of(m, axis);
    const auto [entry, added] = numbers.emplace(set.parent, static_cast<int>(group.axes.size()));
    if (added) {
      group.axes.push_back(
          {.members = set.members, .sequential = !set.whole && (set.members & set.after_reduction) == 0});
    }
    return entry->second;
  };
  for (const bool escaping_only : {true, false}) {
    for (int m = 0; m < group.members.size(); ++m) {
      TileGraph::Member& member = group.members[m];
      if (escaping_only && (!member.escapes || member.primitive->sizes.size() < 2)) continue;
      member.axis_of.clear();
      for (int axis = 0; axis < member.primitive->sizes.size(); ++axis)
        member.axis_of.push_back(number(m, axis));
    }
  }
  if (group.axes.size() > max_group_axes) return false;
  for (TileGraph::Member& member : group.members) {
    for (int own = 0; own < member.axis_of.size(); ++own) {
      member.distinct &= !has(member.axes, member.axis_of[own]);
      member.axes |= bit(member.axis_of[own]);
      if (own >= member.primitive->compute.rank) member.reduced |= bit(member.axis_of[own]);
    }
  }
  return true;
}

void classify_axis(TileGraph& group, int index) {
  TileGraph::Axis& axis = group.axes[index];
  const Placement placement = place(group, group.all_members(), index);
  for (const int m : Bits{placement.after})
    axis.sequential &= (group.members[m].descendants & placement.inside) == 0;
  // Members that lack a task's axis are repeated in every task, so their results must stay private.
  axis.parallel = axis.sequential && placement.after == 0;
  for (const int m : Bits{placement.before}) axis.parallel &= !group.members[m].escapes;
  for (const int m : Bits{placement.inside}) axis.reduced |= has(group.members[m].reduced, index);
}

void add_alignments(TileGraph& group, const TileGraph::Member& member, int lanes) {
  const Primitive& primitive = *member.primitive;
  const auto require = [&](int64_t TileGraph::Axis::* field, int own, int64_t multiple) {
    if (own < 0 || member.axis_of[own] < 0) return;
    TileGraph::Axis& axis = group.axes[member.axis_of[own]];
    if (has(member.shifted, own)) {
      axis.parallel &= field != &TileGraph::Axis::alignment || multiple == 1;
      return;
    }
    axis.*field =
        field == &TileGraph::Axis::rows ? std::max(axis.*field, multiple) : std::lcm(axis.*field, multiple);
  };
  require(&TileGraph::Axis::lanes, primitive.lane_axis, lanes);
  if (const auto& product = primitive.product) {
    require(&TileGraph::Axis::alignment, product->column_axis, product->tile.vectors * lanes);
    require(&TileGraph::Axis::alignment, product->depth_order.back(), product->dot.group);
    require(&TileGraph::Axis::rows, product->inner_row_axis(), product->tile.rows);
  }
  if (const auto& packing = primitive.compute.packing) {
    const int last = primitive.compute.rank - 1;
    const int depth = packing->panel > 0 ? last - 1 : last;
    if (packing->panel > 0) require(&TileGraph::Axis::alignment, last, packing->panel);
    require(&TileGraph::Axis::alignment, depth, packing->group);
    if (packing->panel == 0 || primitive.transposes())
      require(&TileGraph::Axis::lanes, depth, lanes * packing->group);
  }
  // The iterations of a loop would compute a halo twice, and a reduction would count it twice.
  for (const int own : Bits{member.shifted}) group.axes[member.axis_of[own]].sequential = false;
}

TileGraph::Use describe_use(const TileGraph& group, int m, int tensor, Mask own_axes,
                            const std::vector<Read::Sliding>& slidings) {
  const TileGraph::Member& member = group.members[m];
  TileGraph::Use use{m, tensor};
  for (const int own : Bits{own_axes}) use.axes |= bit(member.axis_of[own]);
  for (const Read::Sliding& sliding : slidings) {
    use.halos.push_back(
        {member.axis_of[sliding.axis], sliding.reach.after(member.reaches[sliding.axis]), sliding.size});
    own_axes &= ~(bit(sliding.axis) | sliding.taps);
  }
  for (const int own : Bits{own_axes & member.shifted})
    use.halos.push_back({member.axis_of[own], member.reaches[own], member.primitive->sizes[own]});
  for (const int own : Bits{own_axes & ~member.shifted}) use.tiled_axes |= bit(member.axis_of[own]);
  return use;
}

void add_uses(TileGraph& group, int m) {
  const TileGraph::Member& member = group.members[m];
  const std::optional<ProductForm>& product = member.primitive->product;
  for (const Read& read : member.primitive->reads) {
    const int tensor = group.tensor_of(read.access.value);
    TileGraph::Use& use = group.uses.emplace_back(describe_use(group, m, tensor, read.axes, read.sliding));
    use.unit_axis = read.unit_axis < 0 ? -1 : member.axis_of[read.unit_axis];
    use.streamed =
        product && read.access.value == product->right.access().value && group.tensors[tensor].producer < 0;
  }
  const int rank = member.primitive->compute.rank;
  for (int tensor = 0; tensor < group.tensors.size(); ++tensor) {
    if (group.tensors[tensor].producer != m) continue;
    TileGraph::Use& use = group.uses.emplace_back(describe_use(group, m, tensor, first_bits(rank), {}));
    use.unit_axis = rank == 0 ? -1 : member.axis_of[rank - 1];
    use.writes = true;
  }
}

}  // namespace

std::optional<TileGraph> propagate_tiles(const PrimitiveGraph& source, std::span<const int> nodes,
                                         const Machine& machine) {
  const auto is_ordered = [&](int node) { return source.primitives[node].is_ordered(); };
  if (nodes.size() > max_members || (nodes.size() > 1 && std::ranges::any_of(nodes, is_ordered)))
    return std::nullopt;

  TileGraph group;
  add_members(group, source, nodes);
  AxisSets sets(group);
  if (!join_along_edges(group, sets)) return std::nullopt;
  join_along_shared_operands(group, sets);
  if (!number_axes(group, sets)) return std::nullopt;
  for (const int axis : Bits{add_halos(group)}) group.axes[axis].sequential = false;
  for (int axis = 0; axis < group.axes.size(); ++axis) classify_axis(group, axis);
  for (int m = 0; m < group.members.size(); ++m) {
    add_alignments(group, group.members[m], machine.lanes());
    add_uses(group, m);
  }
  return group;
}

Digest group_form(const PrimitiveGraph& source, std::span<const int> nodes) {
  Digest form;
  std::vector<ValueId> seen;
  const auto add_value = [&](ValueId value) {
    const auto position = std::ranges::find(seen, value) - seen.begin();
    if (position == seen.size()) seen.push_back(value);
    form.add(position);
  };
  for (const int node : nodes) {
    form.add(source.primitives[node].form);
    std::ranges::for_each(source.primitives[node].operands, add_value);
    for (const ValueId result : source.graph.nodes()[node].results) {
      seen.push_back(result);
      form.add(escapes(source, nodes, result));
    }
  }
  return form;
}

}  // namespace vitrail
