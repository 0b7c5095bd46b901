#pragma once

#include "compiler/kernel/frame.h"
#include "compiler/kernel/lookahead.h"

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
  /// Makes a statement at a point, inside these loops.
  using Maker = std::function<Statement(const Point&, const std::vector<Level>&)>;

  /// The same point, for a member whose axes are among those of `from`.
  static Point translate(const Point& point, const TileGraph::Member& from, const TileGraph::Member& to);
  /// Whether `next` has exactly `axes`, and covers the same points along them as `first`.
  static bool same_points(const TileGraph::Member& first, Mask axes, const TileGraph::Member& next);
  /// Whether a sweep can take its operands from `together` in registers. If `totals_given`, the first of
  /// those is a reduction that is complete.
  bool can_join(Mask together, bool totals_given, int member) const;
  /// `first`, and the sweeps of `pending` that can share its statement.
  Mask companions(int first, Mask pending, bool totals_given) const;
  /// Whether one statement makes the whole of a reduction, in registers.
  bool completes(int member, Mask entered, Mask filled) const;
  Scalar at(const Scalar& expression, const Point& point) const;
  std::vector<Scalar> results_at(int member, const Point& point) const;
  /// The stores of `members` at a point of the first. If `totals_given`, that one's results are the
  /// arguments.
  std::vector<Store> stores_at(Mask members, const Point& point, bool totals_given) const;
  /// Wraps a statement over the member's axes `inner` in loops over the others.
  Statement over_other_axes(const TileGraph::Member& member, const std::vector<int>& inner, Mask entered,
                            const Maker& make) const;

  Sweep sweep(Mask members, Mask entered) const;
  Statement fold(Mask members, Mask entered) const;
  Statement pack(int member, Mask entered) const;
  /// `members` has the product and its epilogue, and `later` those that follow on the same tiles.
  Statement product(Mask members, Mask entered, bool filled, Mask later) const;
  Index accumulates(int member, bool filled) const;
  std::optional<Lookahead> lookahead(int member, const Access& right, Mask entered,
                                     const std::vector<Level>& inner) const;
  std::vector<Access> upcoming_tiles(int product, const Point& point, Mask later) const;
  void scatter(int member, Mask entered, Block& block) const;
  Statement scan(int member, Mask entered) const;
  Statement sort(int member, Mask entered) const;
  Statement call(const External& external) const;

  const TileGraph& group_;
  const Tiling& tiling_;
  const Frame& frame_;
  Mask in_place_;
};

}  // namespace vitrail::kernel
