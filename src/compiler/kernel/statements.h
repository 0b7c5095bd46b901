#pragma once

#include "compiler/kernel/frame.h"

namespace vitrail::kernel {

/// Writes the statements that compute members of a group on their current tiles.
class StatementWriter {
 public:
  /// `in_place` has the members whose result shares its buffer with an operand.
  StatementWriter(const TileGraph& group, const Tiling& tiling, const Frame& frame, Mask in_place)
      : group_(group), tiling_(tiling), frame_(frame), in_place_(in_place) {}

  /// Computes `members`, which no further loop separates. Members with the same axes share a sweep, and pass
  /// their values in registers.
  void compute(Mask members, Mask entered, Block& block) const;

  /// Sets the results of a reduction to its identity, if its statement does not do that itself.
  void initialize(int member, Mask entered, Block& block) const;

 private:
  /// The logical index along each of a member's axes.
  using Point = std::vector<Index>;

  bool sets_own_result(const TileGraph::Member& member) const;
  bool can_join(Mask sweep, int member) const;
  Scalar at(const Scalar& expression, const Point& point) const;
  std::vector<Scalar> results_at(int member, const Point& point) const;

  /// Wraps a statement over the member's axes `inner` in loops over the others.
  Statement over_other_axes(const TileGraph::Member& member, const std::vector<int>& inner, Mask entered,
                            const std::function<Statement(const Point&)>& make) const;

  Statement sweep(const std::vector<int>& members, Mask entered) const;
  Statement pack(int member, Mask entered) const;
  Statement product(int member, Mask entered) const;
  void scatter(int member, Mask entered, Block& block) const;

  const TileGraph& group_;
  const Tiling& tiling_;
  const Frame& frame_;
  Mask in_place_;
};

}  // namespace vitrail::kernel
