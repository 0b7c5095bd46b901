#include <llvm/Analysis/VectorUtils.h>

#include "compiler/cpu/expression.h"
#include "compiler/cpu/statements.h"
#include "graph/rewrite.h"

namespace vitrail::cpu {
namespace {

using kernel::Pack;

/// Transposes a square of 32-bit lanes. Two rounds work inside 128-bit blocks, and the rest move whole
/// blocks.
void transpose(llvm::IRBuilder<>& ir, std::vector<Value*>& rows) {
  const int count = static_cast<int>(rows.size());
  const auto exchange = [&](int distance, const std::function<int(int, int)>& source_lane) {
    for (int row = 0; row < count; ++row) {
      if ((row & distance) != 0) continue;
      Value* const a = rows[row];
      Value* const b = rows[row + distance];
      for (const int upper : {0, 1}) {
        std::vector<int> mask(count);
        for (int lane = 0; lane < count; ++lane) mask[lane] = source_lane(lane, upper);
        rows[row + (upper * distance)] = ir.CreateShuffleVector(a, b, mask);
      }
    }
  };
  exchange(1, [&](int lane, int upper) {
    return (lane / 4 * 4) + (upper * 2) + (lane % 4 / 2) + (lane % 2 * count);
  });
  exchange(2, [&](int lane, int upper) {
    return (lane / 4 * 4) + (upper * 2) + (lane % 2) + (lane % 4 / 2 * count);
  });
  for (int row = 0; row < count; row += 4) std::swap(rows[row + 1], rows[row + 2]);
  for (int distance = 4; distance < count; distance *= 2) {
    exchange(distance, [&](int lane, int upper) { return (lane % 4) + (((2 * (lane / 4)) + upper) * 4); });
  }
}

/// Moves data in units of 32 bits: one group along the depth, at one position along the width.
class PackEmitter {
 public:
  PackEmitter(Emitter& emitter, const Pack& pack)
      : e_(emitter),
        ir_(emitter.ir),
        pack_(pack),
        lanes_(emitter.machine.lanes()),
        group_(pack.packing.group),
        depth_(emitter.index(pack.depth.size)),
        width_(emitter.index(pack.width.size)),
        units_(ir_.CreateUDiv(ir_.CreateAdd(depth_, e_.constant(group_ - 1)), e_.constant(group_))),
        vector_(emitter.type(DType::i32, lanes_)) {
    const Index position = e_.kernel.offset_of(pack.target);
    width_stride_ = e_.index(stride_along(position, Pack::width_axis).value());
    e_.axes[Pack::depth_axis] = e_.axes[Pack::width_axis] = e_.constant(0);
    origin_ = e_.address(pack.target);
  }

  void emit() {
    if (transposes()) {
      copy_transposed();
    } else {
      copy();
    }
  }

 private:
  bool reads_along_width() const { return pack_.read_axis == Pack::width_axis; }
  bool transposes() const { return reads_along_width() != (pack_.packing.panel > 0); }
  // A line is a run of units in the direction of reading.
  Value* line_count() const { return reads_along_width() ? units_ : width_; }
  Value* line_length() const { return reads_along_width() ? width_ : units_; }
  Value* whole_depth() const { return ir_.CreateUDiv(depth_, e_.constant(group_)); }
  Value* whole_lines() const { return reads_along_width() ? whole_depth() : width_; }
  Value* whole_length() const { return reads_along_width() ? width_ : whole_depth(); }

  Value* read_elements(Value* depth, Value* width, int count, Value* mask) {
    e_.axes[Pack::depth_axis] = depth;
    e_.axes[Pack::width_axis] = width;
    const int line_axis = reads_along_width() ? Pack::depth_axis : Pack::width_axis;
    const int lines_ahead = transposes() ? lanes_ * (reads_along_width() ? group_ : 1) : 8;
    Value* values =
        ExpressionEmitter(e_, {pack_.read_axis, count, mask, line_axis, lines_ahead}).vector(pack_.source);
    return mask == nullptr ? values
                           : ir_.CreateSelect(mask, values, llvm::Constant::getNullValue(values->getType()));
  }

  /// One vector of units from a line that exists. At an edge, what lies outside the tile is zero.
  Value* read(Value* line, Value* start, bool at_edge) {
    if (!reads_along_width()) {
      Value* depth = ir_.CreateMul(start, e_.constant(group_));
      Value* mask = at_edge ? e_.first_lanes(ir_.CreateSub(depth_, depth), lanes_ * group_) : nullptr;
      return ir_.CreateBitCast(read_elements(depth, line, lanes_ * group_, mask), vector_);
    }
    std::vector<Value*> rows;
    for (int member = 0; member < group_; ++member) {
      Value* depth = ir_.CreateAdd(ir_.CreateMul(line, e_.constant(group_)), e_.constant(member));
      Value* mask = nullptr;
      if (at_edge) {
        mask = e_.first_lanes(
            ir_.CreateSelect(ir_.CreateICmpSLT(depth, depth_), ir_.CreateSub(width_, start), e_.constant(0)),
            lanes_);
        // Parts of the source that are the same in every lane ignore the mask, so they too must stay inside.
        depth =
            ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, depth, ir_.CreateSub(depth_, e_.constant(1)));
      }
      rows.push_back(read_elements(depth, start, lanes_, mask));
    }
    if (group_ == 1) return ir_.CreateBitCast(rows[0], vector_);
    Value* interleaved = ir_.CreateShuffleVector(llvm::concatenateVectors(ir_, rows),
                                                 llvm::createInterleaveMask(lanes_, group_));
    return ir_.CreateBitCast(interleaved, vector_);
  }

  /// Writes a vector that runs in the direction of the packed layout. Panels have room for whole vectors;
  /// rows do not.
  void write(Value* line, Value* start, Value* units, bool at_edge) {
    const DType element = pack_.source.type();
    const int panel = pack_.packing.panel;
    if (panel == 0) {
      Value* row = e_.offset(origin_, ir_.CreateMul(line, width_stride_), element);
      e_.store_vector(units, e_.offset(row, start, DType::i32),
                      at_edge ? e_.first_lanes(ir_.CreateSub(units_, start), lanes_) : nullptr);
      return;
    }
    Value* panel_start = e_.round_down(start, panel);
    Value* first = e_.offset(origin_, ir_.CreateMul(panel_start, width_stride_), element);
    Value* position =
        ir_.CreateAdd(ir_.CreateMul(line, e_.constant(panel)), ir_.CreateSub(start, panel_start));
    e_.store_vector(units, e_.offset(first, position, DType::i32), nullptr);
  }

  bool has_edges() const {
    const int depth_unit = reads_along_width() && pack_.packing.panel > 0 ? group_ : lanes_ * group_;
    const int width_unit = !reads_along_width() && pack_.packing.panel == 0 ? 1 : lanes_;
    return !pack_.depth.always_multiple_of(depth_unit) || !pack_.width.always_multiple_of(width_unit);
  }

  void copy() {
    Value* zero = e_.constant(0);
    e_.loop(zero, line_count(), 1, [&](Value* line) {
      Value* bulk = e_.round_down(whole_length(), lanes_);
      if (has_edges()) bulk = ir_.CreateSelect(ir_.CreateICmpSLT(line, whole_lines()), bulk, zero);
      e_.loop(zero, bulk, lanes_, [&](Value* start) { write(line, start, read(line, start, false), false); });
      if (has_edges())
        e_.loop(bulk, line_length(), lanes_,
                [&](Value* start) { write(line, start, read(line, start, true), true); });
    });
  }

  void copy_transposed() {
    Value* zero = e_.constant(0);
    // A long expression is not worth repeating for each line of a square.
    const bool unrolls = subexpressions(pack_.source).size() <= 3;
    e_.loop(zero, line_count(), lanes_, [&](Value* line) {
      Value* bulk = unrolls ? e_.round_down(whole_length(), lanes_) : zero;
      if (has_edges())
        bulk = ir_.CreateSelect(ir_.CreateICmpSLE(plus(line, lanes_), whole_lines()), bulk, zero);
      e_.loop(zero, bulk, lanes_, [&](Value* start) { copy_square(line, start); });
      if (has_edges() || !unrolls)
        e_.loop(bulk, line_length(), lanes_, [&](Value* start) { copy_partial_square(line, start); });
    });
  }

  void copy_square(Value* line, Value* start) {
    std::vector<Value*> square;
    for (int i = 0; i < lanes_; ++i) square.push_back(read(plus(line, i), start, false));
    transpose(ir_, square);
    for (int i = 0; i < lanes_; ++i) write(plus(start, i), line, square[i], false);
  }

  void copy_partial_square(Value* line, Value* start) {
    llvm::AllocaInst* stage = e_.variable(llvm::ArrayType::get(vector_, lanes_));
    const auto slot = [&](Value* i) { return ir_.CreateGEP(vector_, stage, i); };
    const auto up_to = [&](Value* limit, Value* first, const std::function<void(Value*)>& body) {
      e_.loop(
          e_.constant(0),
          ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, ir_.CreateSub(limit, first), e_.constant(lanes_)),
          1, body);
    };
    for (int i = 0; i < lanes_; ++i)
      ir_.CreateStore(llvm::Constant::getNullValue(vector_), slot(e_.constant(i)));
    up_to(line_count(), line,
          [&](Value* i) { ir_.CreateStore(read(ir_.CreateAdd(line, i), start, true), slot(i)); });
    std::vector<Value*> square;
    for (int i = 0; i < lanes_; ++i) square.push_back(ir_.CreateLoad(vector_, slot(e_.constant(i))));
    transpose(ir_, square);
    for (int i = 0; i < lanes_; ++i) ir_.CreateStore(square[i], slot(e_.constant(i)));
    up_to(line_length(), start,
          [&](Value* i) { write(ir_.CreateAdd(start, i), line, ir_.CreateLoad(vector_, slot(i)), true); });
  }

  Value* plus(Value* value, int64_t amount) { return ir_.CreateAdd(value, e_.constant(amount)); }

  Emitter& e_;
  llvm::IRBuilder<>& ir_;
  const Pack& pack_;
  int lanes_;
  int group_;
  Value* depth_;
  Value* width_;
  Value* units_;  ///< Along the depth, the last one perhaps in part.
  llvm::Type* vector_;
  Value* width_stride_ = nullptr;
  Value* origin_ = nullptr;
};

}  // namespace

void emit(Emitter& e, const Pack& pack) { PackEmitter(e, pack).emit(); }

}  // namespace vitrail::cpu
