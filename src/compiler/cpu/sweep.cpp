#include <llvm/Analysis/VectorUtils.h>

#include "compiler/cpu/expression.h"
#include "compiler/cpu/statements.h"
#include "graph/rewrite.h"

namespace vitrail::cpu {
namespace {

using kernel::Store;
using Tuple = std::vector<Value*>;

constexpr int rows_ahead = 4;

class SweepEmitter {
 public:
  SweepEmitter(Emitter& emitter, const kernel::Sweep& sweep)
      : e_(emitter), sweep_(sweep), values_(sweep.values()) {}

  /// Loops over the axes from `axis` on, with the lanes innermost.
  void emit_from(int axis) {
    if (axis == sweep_.extents.size()) {
      emit_row();
    } else if (axis == sweep_.lane_axis) {
      emit_from(axis + 1);
    } else {
      e_.loop(e_.constant(0), e_.index(sweep_.extents[axis].size), 1, [&](Value* position) {
        e_.axes[axis] = position;
        emit_from(axis + 1);
      });
    }
  }

 private:
  /// Such a store keeps a partial result in each lane, and touches memory once for each row.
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

  void emit_row() {
    ExpressionEmitter row(e_, {sweep_.lane_axis});
    if (sweep_.lane_axis < 0) {
      emit_points(row);
      return;
    }
    const kernel::Extent& extent = sweep_.extents[sweep_.lane_axis];
    Value* length = e_.index(extent.size);
    e_.when(e_.ir.CreateICmpSGT(length, e_.constant(0)), [&] {
      row.hoist(values_);
      emit_vectors(row, extent, length);
    });
  }

  void emit_vectors(ExpressionEmitter& row, const kernel::Extent& extent, Value* length) {
    const int lanes = e_.machine.lanes();
    const int wide = vectors_at_once(extent) * lanes;
    const auto run = [&](Value* begin, Value* end, int width, bool masked) {
      e_.loop(begin, end, width, [&](Value* position) {
        e_.axes[sweep_.lane_axis] = position;
        Value* mask = masked ? e_.first_lanes(e_.ir.CreateSub(length, position), width) : nullptr;
        ExpressionEmitter points(row, {sweep_.lane_axis, width, mask, axis_to_prefetch_along(), rows_ahead});
        emit_points(points, width, mask);
      });
    };
    start_accumulators(row, wide);
    Value* bulk = e_.round_down(length, wide);
    run(e_.constant(0), bulk, wide, false);
    narrow_accumulators(lanes);
    if (!extent.always_multiple_of(wide)) run(bulk, length, lanes, !extent.always_multiple_of(lanes));
    narrow_accumulators(1);

    for (const auto& [store, slots] : accumulators_) {
      Tuple totals;
      for (llvm::AllocaInst* slot : slots)
        totals.push_back(e_.ir.CreateExtractElement(e_.read(slot), uint64_t{0}));
      ExpressionEmitter memory(row, {});
      write(memory, *store, totals);
    }
  }

  void start_accumulators(ExpressionEmitter& row, int width) {
    accumulators_.clear();
    for (const Store& store : sweep_.stores) {
      if (!folds_lanes(store)) continue;
      Tuple identity;
      for (const Scalar& part : store.combiner->identity) identity.push_back(e_.splat(row.emit(part), width));
      accumulators_.emplace_back(&store, hold(identity));
    }
  }

  std::vector<llvm::AllocaInst*> hold(const Tuple& values) {
    std::vector<llvm::AllocaInst*> slots;
    for (Value* value : values) e_.ir.CreateStore(value, slots.emplace_back(e_.variable(value->getType())));
    return slots;
  }

  Tuple contents(const std::vector<llvm::AllocaInst*>& slots) {
    Tuple values;
    for (llvm::AllocaInst* slot : slots) values.push_back(e_.read(slot));
    return values;
  }

  void narrow_accumulators(int width) {
    for (auto& [store, slots] : accumulators_) {
      Tuple values = contents(slots);
      // LLVM 22 miscompiles a sum of byte products that is halved like this, so integers hide where they came
      // from.
      for (Value* value : values)
        llvm::cast<llvm::LoadInst>(value)->setVolatile(value->getType()->isIntOrIntVectorTy());
      for (int half = width_of(values[0]) / 2; half >= width; half /= 2) {
        Tuple low;
        Tuple high;
        for (Value* value : values) {
          low.push_back(e_.ir.CreateShuffleVector(value, llvm::createSequentialMask(0, half, 0)));
          high.push_back(e_.ir.CreateShuffleVector(value, llvm::createSequentialMask(half, half, 0)));
        }
        values = combine(e_, *store->combiner, low, high);
      }
      slots = hold(values);
    }
  }

  void emit_points(ExpressionEmitter& points, int width = 0, Value* mask = nullptr) {
    for (const Scalar& value : values_) points.emit(value);
    auto accumulator = accumulators_.begin();
    for (const Store& store : sweep_.stores) {
      Tuple values;
      for (const Scalar& value : store.values) values.push_back(e_.splat(points.emit(value), width));
      if (!folds_lanes(store)) {
        write(points, store, values);
        continue;
      }
      const std::vector<llvm::AllocaInst*>& slots = (accumulator++)->second;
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
  std::vector<std::pair<const Store*, std::vector<llvm::AllocaInst*>>> accumulators_;
};

}  // namespace

void emit(Emitter& e, const kernel::Sweep& sweep) { SweepEmitter(e, sweep).emit_from(0); }

}  // namespace vitrail::cpu
