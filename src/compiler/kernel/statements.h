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
  /// their values in registers. The reductions in `filled` have been initialised already.
  void compute(Mask members, Mask entered, Mask filled, Block& block) const;

  /// Sets the results of a reduction to its identity.
  void initialize(int member, Mask entered, Block& block) const;

  /// Whether it is a product that needs no initialising, as its first block along the depth sets the result.
  bool sets_own_result(int member) const;

 private:
  /// The logical index along each of a member's axes.
  using Point = std::vector<Index>;

  /// The same point, for a member whose axes are among those of `from`.
  static Point translate(const Point& point, const TileGraph::Member& from, const TileGraph::Member& to);
  bool can_join(Mask sweep, int member) const;
  Scalar at(const Scalar& expression, const Point& point) const;
  std::vector<Scalar> results_at(int member, const Point& point) const;

  /// Wraps a statement over the member's axes `inner` in loops over the others.
  Statement over_other_axes(const TileGraph::Member& member, const std::vector<int>& inner, Mask entered,
                            const std::function<Statement(const Point&)>& make) const;

  Statement sweep(const std::vector<int>& members, Mask entered) const;
  Statement pack(int member, Mask entered) const;
  /// `later` has the members that follow it on the same tiles.
  Statement product(int member, Mask entered, bool filled, Mask later) const;
  std::vector<Access> upcoming_tiles(int product, const Point& point, Mask later) const;
  void scatter(int member, Mask entered, Block& block) const;
  Statement scan(int member, Mask entered) const;
  Statement sort(int member, Mask entered) const;

  const TileGraph& group_;
  const Tiling& tiling_;
  const Frame& frame_;
  Mask in_place_;
};

}  // namespace vitrail::kernel
