#include <llvm/Analysis/VectorUtils.h>

#include "compiler/cpu/expression.h"
#include "compiler/cpu/statements.h"
#include "graph/rewrite.h"

namespace vitrail::cpu {
namespace {

using kernel::Store;
using Tuple = std::vector<Value*>;
using Slots = std::vector<llvm::AllocaInst*>;

constexpr int rows_ahead = 4;

class SweepEmitter {
 public:
  SweepEmitter(Emitter& emitter, const kernel::Sweep& sweep)
      : e_(emitter), sweep_(sweep), values_(sweep.values()), fold_level_(choose_fold_level()) {}

  void emit() {
    Value* has_points = e_.ir.getTrue();
    for (const kernel::Extent& extent : sweep_.extents)
      has_points = e_.ir.CreateAnd(e_.ir.CreateICmpSGT(e_.index(extent.size), e_.constant(0)), has_points);
    e_.when(has_points, [&] { emit_from(0, {e_, {sweep_.lane_axis}}); });
  }

 private:
  /// The partial results of a store that folds the lanes, for the bulk of each row and for its rest.
  struct Accumulator {
    const Store* store = nullptr;
    Slots bulk;
    Slots rest;
  };

  /// Loops over the axes from `axis` on, with the lanes innermost.
  void emit_from(int axis, const ExpressionEmitter& outer) {
    ExpressionEmitter here(outer, {sweep_.lane_axis});
    if (sweep_.lane_axis >= 0) here.hoist(values_, bit(sweep_.lane_axis) | ~first_bits(axis));
    if (axis == fold_level_) start_accumulators(here);
    if (axis == sweep_.extents.size()) {
      emit_row(here);
    } else if (axis == sweep_.lane_axis) {
      emit_from(axis + 1, here);
    } else {
      e_.loop(e_.constant(0), e_.index(sweep_.extents[axis].size), 1, [&](Value* position) {
        e_.axes[axis] = position;
        emit_from(axis + 1, here);
      });
    }
    if (axis == fold_level_) finish_accumulators(here);
  }

  /// Accumulators last through the loops from this one on. Floats start afresh in each row, which keeps their
  /// chains of additions short.
  int choose_fold_level() const {
    int level = 0;
    for (const Store& store : sweep_.stores) {
      if (!folds_lanes(store)) continue;
      if (std::ranges::any_of(store.values, [](const Scalar& value) { return is_float(value.type()); }))
        return static_cast<int>(sweep_.extents.size());
      level = std::max(level, static_cast<int>(std::bit_width(store.targets[0].axes())));
    }
    return level;
  }

  /// Such a store keeps a partial result in each lane.
  bool folds_lanes(const Store& store) const {
    return sweep_.lane_axis >= 0 && !has(store.targets[0].axes(), sweep_.lane_axis);
  }

  /// The hardware does not follow a tile from row to row. Short tiles are left to the product before them.
  int axis_to_prefetch_along() const {
    for (int axis = static_cast<int>(sweep_.extents.size()) - 1; axis >= 0; --axis) {
      const kernel::Extent& rows = sweep_.extents[axis];
      if (axis != sweep_.lane_axis && rows.size != 1)
        return !rows.cases.empty() && rows.cases.back() >= 16 * rows_ahead ? axis : -1;
    }
    return -1;
  }

  /// Several vectors at once hide latency, as far as the registers allow.
  int vectors_at_once(const kernel::Extent& extent) const {
    std::vector<Scalar> parts = subexpressions(values_);
    std::erase_if(parts, [&](const Scalar& part) {
      return part.op() == Op::rounded || part.op() == Op::bitcast || !has(part.axes(), sweep_.lane_axis);
    });
    const auto is_long = [](const Scalar& part) { return is_costly(part.op()); };
    const int weight = static_cast<int>(parts.size() + (12 * std::ranges::count_if(parts, is_long)));
    int vectors = std::clamp(5 * e_.machine.vector_registers / std::max(weight, 1), 1, 4);
    vectors = static_cast<int>(std::bit_floor(static_cast<unsigned>(vectors)));
    const int lanes = e_.machine.lanes();
    while (vectors > 1 && !extent.cases.empty() && extent.cases.back() < vectors * lanes) vectors /= 2;
    return vectors;
  }

  const kernel::Extent& row() const { return sweep_.extents[sweep_.lane_axis]; }
  int bulk_width() const { return vectors_at_once(row()) * e_.machine.lanes(); }

  void emit_row(ExpressionEmitter& invariants) {
    if (sweep_.lane_axis < 0) {
      emit_points(invariants);
      return;
    }
    Value* length = e_.index(row().size);
    const auto run = [&](Value* begin, Value* end, int width, bool masked, Slots Accumulator::* slots) {
      e_.loop(begin, end, width, [&](Value* position) {
        e_.axes[sweep_.lane_axis] = position;
        Value* mask = masked ? e_.first_lanes(e_.ir.CreateSub(length, position), width) : nullptr;
        ExpressionEmitter points(invariants,
                                 {sweep_.lane_axis, width, mask, axis_to_prefetch_along(), rows_ahead});
        emit_points(points, width, mask, slots);
      });
    };
    const int lanes = e_.machine.lanes();
    const int wide = bulk_width();
    Value* bulk = e_.round_down(length, wide);
    run(e_.constant(0), bulk, wide, false, &Accumulator::bulk);
    if (!row().always_multiple_of(wide))
      run(bulk, length, lanes, !row().always_multiple_of(lanes), &Accumulator::rest);
  }

  void start_accumulators(ExpressionEmitter& constants) {
    for (const Store& store : sweep_.stores) {
      if (!folds_lanes(store)) continue;
      const auto identity = [&](int width) {
        Slots slots;
        for (const Scalar& part : store.combiner->identity) {
          Value* value = e_.splat(constants.emit(part), width);
          e_.ir.CreateStore(value, slots.emplace_back(e_.variable(value->getType())));
        }
        return slots;
      };
      const int wide = bulk_width();
      accumulators_.push_back(
          {&store, identity(wide), row().always_multiple_of(wide) ? Slots() : identity(e_.machine.lanes())});
    }
  }

  void finish_accumulators(const ExpressionEmitter& invariants) {
    for (const auto& [store, bulk, rest] : accumulators_) {
      Tuple totals = narrowed(*store->combiner, final_contents(bulk), e_.machine.lanes());
      if (!rest.empty()) totals = combine(e_, *store->combiner, totals, final_contents(rest));
      totals = narrowed(*store->combiner, totals, 1);
      for (Value*& total : totals) total = e_.ir.CreateExtractElement(total, uint64_t{0});
      ExpressionEmitter memory(invariants, {});
      write(memory, *store, totals);
    }
  }

  Tuple contents(const Slots& slots) {
    Tuple values;
    for (llvm::AllocaInst* slot : slots) values.push_back(e_.read(slot));
    return values;
  }

  /// LLVM 22 miscompiles a sum of byte products that is then halved, so integers hide where they came from.
  Tuple final_contents(const Slots& slots) {
    Tuple values = contents(slots);
    for (Value*& value : values) {
      if (!value->getType()->isIntOrIntVectorTy()) continue;
      llvm::AllocaInst* copy = e_.variable(value->getType());
      e_.ir.CreateStore(value, copy);
      value = e_.ir.CreateLoad(value->getType(), copy, true);
    }
    return values;
  }

  Tuple narrowed(const Combiner& combiner, Tuple values, int width) {
    for (int half = width_of(values[0]) / 2; half >= width; half /= 2) {
      Tuple low;
      Tuple high;
      for (Value* value : values) {
        low.push_back(e_.ir.CreateShuffleVector(value, llvm::createSequentialMask(0, half, 0)));
        high.push_back(e_.ir.CreateShuffleVector(value, llvm::createSequentialMask(half, half, 0)));
      }
      values = combine(e_, combiner, low, high);
    }
    return values;
  }

  void emit_points(ExpressionEmitter& points, int width = 0, Value* mask = nullptr,
                   Slots Accumulator::* part = nullptr) {
    for (const Scalar& value : values_) points.emit(value);
    auto accumulator = accumulators_.begin();
    for (const Store& store : sweep_.stores) {
      Tuple values;
      for (const Scalar& value : store.values) values.push_back(e_.splat(points.emit(value), width));
      if (!folds_lanes(store)) {
        write(points, store, values);
        continue;
      }
      const Slots& slots = (*accumulator++).*part;
      const Tuple before = contents(slots);
      const Tuple after = combine(e_, *store.combiner, before, values);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        e_.ir.CreateStore(mask == nullptr ? after[i] : e_.ir.CreateSelect(mask, after[i], before[i]),
                          slots[i]);
      }
    }
  }

  void write(ExpressionEmitter& points, const Store& store, Tuple values) {
    if (store.combiner) {
      Tuple held;
      for (const Scalar& target : store.targets) held.push_back(points.vector(target));
      values = combine(e_, *store.combiner, held, values);
    }
    for (std::size_t i = 0; i < values.size(); ++i) points.store(store.targets[i], values[i]);
  }

  Emitter& e_;
  const kernel::Sweep& sweep_;
  std::vector<Scalar> values_;
  int fold_level_;
  std::vector<Accumulator> accumulators_;
};

}  // namespace

void emit(Emitter& e, const kernel::Sweep& sweep) { SweepEmitter(e, sweep).emit(); }

}  // namespace vitrail::cpu
