#include <algorithm>

#include "compiler/cpu/expression.h"
#include "compiler/cpu/statements.h"
#include "graph/rewrite.h"

namespace vitrail::cpu {
namespace {

using kernel::Fold;

/// Keeps a row of totals in registers. The taps along that row are unrolled, so neighbours share their loads.
class FoldEmitter {
 public:
  FoldEmitter(Emitter& emitter, const Fold& fold)
      : e_(emitter),
        fold_(fold),
        rank_(static_cast<int>(fold.points.extents.size())),
        lane_axis_(fold.points.lane_axis) {
    for (int axis = 0; axis < rank_; ++axis) {
      if (axis != lane_axis_ && fold.points.extents[axis].size != 1) row_axis_ = axis;
    }
    choose_unrolled_taps();
    for (const Index& condition : fold.support) {
      if ((axes_in(condition) & (bit(lane_axis_) | bit(row_axis_) | unrolled_)) == 0)
        guards_.push_back(condition);
    }
  }

  void emit_from(int axis) {
    if (axis == rank_) {
      emit_row();
    } else if (axis == lane_axis_ || axis == row_axis_) {
      emit_from(axis + 1);
    } else {
      over(axis, fold_.points.extents[axis].size, [&] { emit_from(axis + 1); });
    }
  }

 private:
  void over(int axis, const Index& count, const std::function<void()>& body) {
    e_.loop(e_.constant(0), e_.index(count), 1, [&](Value* position) {
      e_.axes[axis] = position;
      body();
    });
  }

  void choose_unrolled_taps() {
    constexpr int64_t most_taps = 11;
    constexpr std::size_t longest_term = 12;
    if (subexpressions(fold_.terms).size() > longest_term) return;
    for (const Scalar& load : loads_in(fold_.terms)) {
      for (const Index& index : load.access().indices) {
        const Mask taps = has(axes_in(index), row_axis_) ? axes_in(index) & ~first_bits(rank_) : 0;
        if (std::has_single_bit(taps) && fold_.taps[*Bits{taps} - rank_] <= most_taps) unrolled_ = taps;
      }
    }
  }

  /// Enough totals to hide the latency, and as few left over as can be.
  int block_length(const kernel::Extent& row) const {
    const int most = std::max(8 / static_cast<int>(fold_.terms.size()), 1);
    if (row.cases.empty()) return most;
    for (int length = most; 2 * length >= most; --length) {
      if (row.always_multiple_of(length)) return length;
    }
    return static_cast<int>(std::clamp<int64_t>(row.cases.back(), 1, most));
  }

  void emit_row() {
    if (row_axis_ < 0) {
      emit_block(1);
      return;
    }
    const kernel::Extent& row = fold_.points.extents[row_axis_];
    const int length = block_length(row);
    Value* count = e_.index(row.size);
    const auto run = [&](Value* begin, Value* end, int step) {
      e_.loop(begin, end, step, [&](Value* position) {
        e_.axes[row_axis_] = position;
        emit_block(step);
      });
    };
    Value* bulk = e_.round_down(count, length);
    run(e_.constant(0), bulk, length);
    if (!row.always_multiple_of(length))
      run(bulk, count, row.cases.size() == 1 ? static_cast<int>(row.cases[0] % length) : 1);
  }

  /// The axes of a neighbour along the row, at one of the unrolled taps.
  std::vector<Index> moved(int neighbour, int64_t tap) const {
    std::vector<Index> point = axis_range(0, rank_ + static_cast<int>(fold_.taps.size()));
    if (row_axis_ >= 0) point[row_axis_] += neighbour;
    if (unrolled_ != 0) point[*Bits{unrolled_}] = tap;
    return point;
  }

  bool always_holds(const Index& condition, int length) const {
    if (std::ranges::count(guards_, condition) > 0) return true;
    const std::optional<Index> slope = row_axis_ < 0 ? std::nullopt : stride_along(condition, row_axis_);
    return slope && is_nonnegative(0 - *slope) &&
           is_nonnegative(condition + (*slope * (fold_.room[row_axis_] - (length - 1))));
  }

  /// Each neighbour's totals, as arguments in turn, after the unrolled taps.
  std::vector<Scalar> updated_totals(int length) const {
    std::vector<Scalar> all;
    for (int neighbour = 0; neighbour < length; ++neighbour) {
      std::vector<Scalar> totals;
      for (const Scalar& term : fold_.terms)
        totals.push_back(Scalar::argument(static_cast<int>(all.size() + totals.size()), term.type()));
      for (int64_t tap = 0; tap < (unrolled_ == 0 ? 1 : fold_.taps[*Bits{unrolled_} - rank_]); ++tap) {
        std::vector<Scalar> operands = totals;
        for (const Scalar& term : fold_.terms) {
          operands.push_back(assume(compose(term, moved(neighbour, tap)),
                                    [&](const Index& condition) { return always_holds(condition, length); }));
        }
        for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = call(fold_.combiner.combine[i], operands);
      }
      all.insert(all.end(), totals.begin(), totals.end());
    }
    return all;
  }

  void over_taps(int axis, const std::function<void()>& body) {
    if (axis == rank_ + fold_.taps.size()) {
      body();
    } else if (has(unrolled_, axis)) {
      over_taps(axis + 1, body);
    } else {
      over(axis, fold_.taps[axis - rank_], [&] { guarded(axis, [&] { over_taps(axis + 1, body); }); });
    }
  }

  /// Tests the guards whose last tap is `axis`, or which have none if that is below the first tap.
  void guarded(int axis, const std::function<void()>& body) {
    Value* holds = e_.ir.getTrue();
    for (const Index& condition : guards_) {
      if (std::max(static_cast<int>(std::bit_width(axes_in(condition))), rank_) == axis + 1)
        holds = e_.ir.CreateAnd(e_.inside(condition), holds);
    }
    e_.when(holds, body);
  }

  void emit_block(int length) {
    const kernel::Extent& extent = fold_.points.extents[lane_axis_];
    const int width = e_.machine.lanes();
    const std::vector<Scalar> updated = updated_totals(length);
    const std::size_t tuple = fold_.terms.size();
    Value* count = e_.index(extent.size);
    e_.loop(e_.constant(0), count, width, [&](Value* position) {
      e_.axes[lane_axis_] = position;
      const Lanes lanes{lane_axis_, width,
                        extent.always_multiple_of(width)
                            ? nullptr
                            : e_.first_lanes(e_.ir.CreateSub(count, position), width)};
      const ExpressionEmitter fresh(e_, lanes);
      std::vector<llvm::AllocaInst*> slots;
      for (std::size_t i = 0; i < updated.size(); ++i) {
        Value* identity = ExpressionEmitter(e_, lanes).vector(fold_.combiner.identity[i % tuple]);
        e_.ir.CreateStore(identity, slots.emplace_back(e_.variable(identity->getType())));
      }
      const auto contents = [&](std::size_t first, std::size_t size) {
        std::vector<Value*> values;
        for (llvm::AllocaInst* slot : std::span(slots).subspan(first, size)) values.push_back(e_.read(slot));
        return values;
      };
      guarded(rank_ - 1, [&] {
        over_taps(rank_, [&] {
          ExpressionEmitter taps(fresh, lanes, contents(0, slots.size()));
          for (std::size_t i = 0; i < slots.size(); ++i) e_.ir.CreateStore(taps.vector(updated[i]), slots[i]);
        });
      });
      ExpressionEmitter shared(e_, lanes);
      shared.hoist(fold_.points.stores, bit(row_axis_));
      Value* const first = row_axis_ < 0 ? nullptr : e_.axes[row_axis_];
      for (int neighbour = 0; neighbour < length; ++neighbour) {
        if (first != nullptr) e_.axes[row_axis_] = e_.ir.CreateAdd(first, e_.constant(neighbour));
        ExpressionEmitter(shared, lanes, contents(neighbour * tuple, tuple)).store(fold_.points.stores);
      }
      if (first != nullptr) e_.axes[row_axis_] = first;
    });
  }

  Emitter& e_;
  const Fold& fold_;
  int rank_;
  int lane_axis_;
  int row_axis_ = -1;
  Mask unrolled_ = 0;          ///< One tap axis, or none.
  std::vector<Index> guards_;  ///< Conditions that are the same for a whole block, so a branch can test them.
};

}  // namespace

void emit(Emitter& e, const Fold& fold) { FoldEmitter(e, fold).emit_from(0); }

}  // namespace vitrail::cpu
