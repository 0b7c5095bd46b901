#pragma once

#include "compiler/tiling/primitive.h"

namespace vitrail {

inline constexpr int max_members = 63;
inline constexpr int max_group_axes = 32;

/// The nodes of one kernel, with their axes joined along the edges between them. A tile of one of these axes
/// determines the tile of every member that has it.
struct TileGraph {
  struct Axis {
    Index extent;
    int64_t size = 1;
    int64_t alignment = 1;  ///< Tiles must be multiples of this.
    int64_t lanes = 1;      ///< Tiles waste no lanes if they are multiples of this,
    int64_t rows = 1;       ///< and no registers if they are multiples of this.
    Mask members = 0;
    bool reduced = false;     ///< By some member.
    bool sequential = false;  ///< A loop inside a task may cut it.
    bool parallel = false;    ///< Tasks may cut it. If it is reduced, each task then yields a partial result.
  };

  struct Member {
    int node = -1;
    const Primitive* primitive = nullptr;
    std::vector<int> axis_of;  ///< The group's axis for each of its own; -1 where the extent is 1.
    /// For each of its own axes, what it computes for a tile of the group's axis: the tile, and any halo.
    std::vector<Reach> reaches;
    Mask shifted = 0;  ///< Its own axes whose range is not simply the tile.
    Mask axes = 0;
    Mask reduced = 0;
    Mask inputs = 0;  ///< The members that it reads directly.
    Mask descendants = 0;
    bool escapes = false;  ///< A result is needed outside the group.
    bool distinct = true;  ///< No two of its axes are joined.

    int lane_axis() const { return primitive->lane_axis < 0 ? -1 : axis_of[primitive->lane_axis]; }
  };

  struct Tensor {
    ValueId value = -1;
    int producer = -1;  ///< A member, or -1 for a tensor from outside.
    Mask readers = 0;
    bool stored = true;  ///< In main memory. Otherwise only a tile of it exists, in the worker's scratch.
    int element_bytes = 4;
    double bytes = 0;
    double reuse_bytes = 0;  ///< For a constant, all that a run reads before it comes back to this.
    bool outgrows_inputs = false;

    Mask accessors() const { return readers | bit(producer); }
  };

  /// One read or write.
  struct Use {
    /// A dimension whose part is not simply an axis's tile.
    struct Halo {
      int axis = -1;
      Reach reach;
      int64_t size = 1;
    };
    int member = -1;
    int tensor = -1;
    Mask axes = 0;
    int unit_axis = -1;
    bool writes = false;
    bool streamed = false;  ///< A product's packed operand in main memory, which is fetched a tile ahead.
    Mask tiled_axes = 0;    ///< Those of `axes` that are no part of a halo.
    std::vector<Halo> halos;
  };

  std::vector<Axis> axes;
  std::vector<Member> members;  ///< In topological order.
  std::vector<Tensor> tensors;
  std::vector<Use> uses;

  Mask all_members() const { return first_bits(static_cast<int>(members.size())); }
  int tensor_of(ValueId value) const;
};

/// One axis cut into tiles.
struct Cut {
  int axis = -1;
  int64_t tile = 1;
};

/// How a group runs. Every member runs in every task. Within a task, a member is inside exactly the loops
/// whose axes it has: what does not depend on a loop is hoisted before it, and what needs its reduction
/// follows it.
struct Tiling {
  std::vector<Cut> tasks;
  std::vector<Cut> loops;  ///< Outermost first. An axis appears once at most.
  double cycles = 0;       ///< Modelled, with all workers busy.
};

/// Where some members stand in relation to one loop.
struct Placement {
  Mask before = 0;
  Mask inside = 0;
  Mask after = 0;
};

Placement place(const TileGraph& group, Mask members, int axis);

/// The loops, as positions in `loops`, of which one iteration encloses all of `members`.
Mask shared_loops(const TileGraph& group, std::span<const Cut> loops, Mask members);

}  // namespace vitrail
