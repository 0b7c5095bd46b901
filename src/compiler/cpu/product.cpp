#include <llvm/IR/Module.h>

#include <set>

#include "compiler/cpu/expression.h"
#include "compiler/cpu/statements.h"

namespace vitrail::cpu {
namespace {

using kernel::Extent;
using kernel::Product;

/// Covers the tile with register tiles, a strip of rows at a time. Each strip of the left operand stays in
/// the first cache level while the right operand's panels stream past it. Whatever their type, operands are
/// read in units of 32 bits.
class ProductEmitter {
 public:
  ProductEmitter(Emitter& emitter, const Product& product)
      : e_(emitter),
        ir_(emitter.ir),
        product_(product),
        lanes_(emitter.machine.lanes()),
        line_bytes_(emitter.machine.caches[0].line_bytes),
        panel_(product.tile.vectors * lanes_),
        run_axis_(static_cast<int>(product.extents.size()) - 1),
        sums_(emitter.type(product.dot.accumulator, lanes_)),
        steps_(e_.index(ceil_div(product.extents.back().size, Index(product.dot.group)))),
        accumulates_(ir_.CreateICmpNE(e_.index(product.accumulates), e_.constant(0))) {
    for (int axis = 0; axis <= run_axis_; ++axis) e_.axes[axis] = e_.constant(0);
    right_ = e_.address(product.right);
    choose_row_axes();
    if (product.lookahead) start_lookahead(*product.lookahead);
  }

  /// Loops over the row axes from `axis` on that strips do not cross. `done` counts the loops' iterations so
  /// far.
  void emit_from(int axis, Value* done) {
    if (axis == product_.first_depth_axis || has(strip_axes_, axis)) {
      emit_strips(ir_.CreateMul(done, e_.index(rows_.size)));
      return;
    }
    Value* count = e_.index(product_.extents[axis].size);
    e_.loop(e_.constant(0), count, 1, [&](Value* position) {
      e_.axes[axis] = position;
      emit_from(axis + 1, ir_.CreateAdd(ir_.CreateMul(done, count), position));
    });
  }

 private:
  /// One row of a strip.
  struct Row {
    std::vector<Value*> coordinates;  ///< Along the strip's axes.
    Value* left = nullptr;
  };
  using Strip = std::vector<Row>;
  using Sums = std::vector<llvm::AllocaInst*>;

  /// The pace of the lookahead is a fixed-point number with this many bits of fraction.
  static constexpr int pace_bits = 16;

  Index stride(const Access& access, int axis) const {
    return stride_along(e_.kernel.offset_of(access), axis).value();
  }
  DType type_of(const Access& access) const { return e_.kernel.buffers[access.value].type; }

  /// Strips cross from one row axis into the next only if short strips would otherwise waste much.
  void choose_row_axes() {
    const int64_t height = product_.tile.rows;
    const auto fits_well = [&](int64_t rows) {
      return rows >= 16 * height || (rows >= height && rows % height == 0);
    };
    for (int axis = product_.first_depth_axis - 1; axis > Product::column_axis; --axis) {
      if (!rows_.cases.empty() && std::ranges::all_of(rows_.cases, fits_well)) break;
      if (product_.extents[axis].size == 1) continue;
      rows_ = product_.extents[axis] * rows_;
      strip_axes_ |= bit(axis);
    }
  }

  void start_lookahead(const kernel::Lookahead& ahead) {
    Index rows = 1;
    for (int axis = 1; axis < product_.first_depth_axis; ++axis) rows *= product_.extents[axis].size;
    ahead_ = e_.index(ahead.distance);
    rows_before_ = e_.index(ahead.turn * rows);
    pace_ =
        ir_.CreateUDiv(e_.constant(int64_t{panel_} * 4 << pace_bits), e_.index(max(ahead.turns * rows, 1)));
  }

  /// One or two known remainders get a register tile of their own height. Others are covered by two short
  /// ones.
  std::set<int64_t, std::greater<>> heights() const {
    const int64_t full = product_.tile.rows;
    std::set<int64_t, std::greater<>> found;
    for (const int64_t rows : rows_.cases) {
      if (rows >= full) found.insert(full);
      if (rows % full != 0) found.insert(rows % full);
    }
    if (rows_.cases.empty() || found.size() > 3) return {full, std::max<int64_t>(full / 2, 1), 1};
    return found;
  }

  void emit_strips(Value* rows_before) {
    Value* rows = e_.index(rows_.size);
    Value* row = e_.constant(0);
    for (const int64_t height : heights()) {
      Value* end = ir_.CreateAdd(row, e_.round_down(ir_.CreateSub(rows, row), height));
      e_.loop(row, end, height, [&](Value* first) {
        first_row_ = ir_.CreateAdd(rows_before, first);
        emit_strip(strip_at(first, static_cast<int>(height)));
      });
      row = end;
    }
  }

  Strip strip_at(Value* first, int height) {
    for (int axis = product_.first_depth_axis; axis <= run_axis_; ++axis) e_.axes[axis] = e_.constant(0);
    Strip strip(height);
    for (int r = 0; r < height; ++r) {
      Row& row = strip[r];
      row.coordinates.resize(product_.first_depth_axis);
      Value* rest = ir_.CreateAdd(first, e_.constant(r));
      for (int axis = product_.first_depth_axis - 1; axis > Product::column_axis; --axis) {
        if (!has(strip_axes_, axis)) continue;
        Value* count = e_.index(product_.extents[axis].size);
        Value* outer = axis == *Bits{strip_axes_} ? e_.constant(0) : ir_.CreateUDiv(rest, count);
        row.coordinates[axis] = ir_.CreateSub(rest, ir_.CreateMul(outer, count));
        rest = outer;
      }
      enter(row);
      // Said this way, evenly spaced rows share one address register.
      row.left = r > 0 && std::has_single_bit(strip_axes_)
                     ? e_.offset(strip[0].left, e_.index(stride(product_.left, *Bits{strip_axes_}) * r),
                                 type_of(product_.left))
                     : e_.address(product_.left);
    }
    return strip;
  }

  void enter(const Row& row) {
    for (const int axis : Bits{strip_axes_}) e_.axes[axis] = row.coordinates[axis];
  }

  void emit_strip(const Strip& strip) {
    const Extent& columns = product_.extents[Product::column_axis];
    Value* count = e_.index(columns.size);
    Value* bulk = e_.round_down(count, panel_);
    e_.loop(e_.constant(0), bulk, panel_,
            [&](Value* column) { emit_tile(strip, column, product_.tile.vectors, nullptr); });
    if (columns.always_multiple_of(panel_)) return;
    // Tiles start on a panel, so a known remainder has only one size.
    int64_t rest = columns.cases.empty() ? 1 : 0;
    for (const int64_t length : columns.cases) rest = std::max(rest, length % panel_);
    const int vectors = static_cast<int>(ceil_div(rest, lanes_));
    e_.loop(bulk, count, vectors * lanes_, [&](Value* column) {
      Value* in_last = ir_.CreateSub(ir_.CreateSub(count, column), e_.constant((vectors - 1) * lanes_));
      emit_tile(strip, column, vectors, rest % lanes_ == 0 ? nullptr : e_.first_lanes(in_last, lanes_));
    });
  }

  void prefetch_upcoming(const Strip& strip, Value* column, int vectors) {
    e_.axes[Product::column_axis] = column;
    for (const Access& tile : product_.upcoming) {
      for (const Row& row : strip) {
        enter(row);
        Value* first = e_.address(tile);
        for (int byte = 0; byte < vectors * lanes_ * size_of(type_of(tile)); byte += line_bytes_)
          e_.prefetch(e_.offset(first, e_.constant(byte), DType::u8));
      }
    }
  }

  /// The sums start from zero even when they are then added to the result, which keeps each chain of
  /// additions short.
  void emit_tile(const Strip& strip, Value* column, int vectors, Value* last_mask) {
    Sums sums;
    for (std::size_t i = 0; i < strip.size() * vectors; ++i)
      ir_.CreateStore(llvm::Constant::getNullValue(sums_), sums.emplace_back(e_.variable(sums_)));
    Value* panel_start = e_.round_down(column, panel_);
    Value* panel =
        e_.offset(right_, ir_.CreateMul(panel_start, e_.index(stride(product_.right, Product::column_axis))),
                  type_of(product_.right));
    prefetch_upcoming(strip, column, vectors);
    emit_runs(product_.first_depth_axis, strip,
              e_.offset(panel, ir_.CreateSub(column, panel_start), DType::i32), sums);
    finish_tile(strip, column, sums, last_mask);
  }

  /// Loops over the depth axes from `axis` on.
  void emit_runs(int axis, const Strip& strip, Value* panel, const Sums& sums) {
    if (axis < run_axis_) {
      e_.loop(e_.constant(0), e_.index(product_.extents[axis].size), 1, [&](Value* position) {
        e_.axes[axis] = position;
        emit_runs(axis + 1, strip, panel, sums);
      });
      return;
    }
    const auto at_run = [&](Value* first, const Access& access) {
      Index distance;
      for (int outer = product_.first_depth_axis; outer < run_axis_; ++outer)
        distance += stride(access, outer) * Index::axis(outer);
      return e_.offset(first, e_.index(distance), type_of(access));
    };
    std::vector<Value*> left;
    for (const Row& row : strip) {
      enter(row);
      left.push_back(at_run(row.left, product_.left));
      if (product_.left.valid.empty()) continue;
      Value* valid = ir_.getTrue();
      for (const Index& condition : product_.left.valid) valid = ir_.CreateAnd(e_.inside(condition), valid);
      const int64_t run_bytes = product_.extents.back().cases.back() * size_of(type_of(product_.left));
      left.back() = ir_.CreateSelect(valid, left.back(), e_.zeros(run_bytes));
    }
    emit_run(left, at_run(panel, product_.right), sums);
  }

  /// Returns what to do at each step of a run, to fetch this strip's share of the same run of the next tile.
  std::function<void(Value*)> fetching_ahead(Value* panel, int height) {
    if (!product_.lookahead) return [](Value*) {};
    Value* share = ir_.CreateMul(ir_.CreateMul(ir_.CreateAdd(rows_before_, first_row_), steps_), pace_);
    Value* start = e_.offset(e_.offset(panel, ahead_, type_of(product_.right)),
                             ir_.CreateLShr(share, pace_bits), DType::u8);
    Value* advance = ir_.CreateLShr(
        ir_.CreateAdd(ir_.CreateMul(pace_, e_.constant(height)), e_.constant((1 << pace_bits) - 1)),
        pace_bits);
    const int64_t typical =
        ceil_div(int64_t{panel_} * 4 * height, std::max<int64_t>(product_.lookahead->typical_rows, height));
    return [=, this](Value* step) {
      for (int64_t byte = 0; byte < typical; byte += line_bytes_)
        e_.prefetch(
            e_.offset(start, ir_.CreateAdd(ir_.CreateMul(step, advance), e_.constant(byte)), DType::u8));
    };
  }

  /// Loops along a run. For each line of the left operand's rows, it fetches that line of the next strip.
  void along_run(const std::vector<Value*>& left, const std::function<void(Value*)>& body) {
    constexpr int64_t most_unrolled = 4;
    const int line_steps = line_bytes_ / 4;
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(steps_);
    if (known != nullptr && known->getSExtValue() <= most_unrolled) {
      for (int64_t step = 0; step < known->getSExtValue(); ++step) body(e_.constant(step));
      return;
    }
    if (e_.kernel.buffers[product_.left.value].scratch_offset || strip_axes_ == 0 ||
        stride(product_.left, run_axis_) != 1) {
      e_.loop(e_.constant(0), steps_, 1, body);
      return;
    }
    Value* strip =
        e_.index(stride(product_.left, static_cast<int>(std::bit_width(strip_axes_)) - 1) * std::ssize(left));
    e_.loop(e_.constant(0), steps_, line_steps, [&](Value* first) {
      for (Value* row : left)
        e_.prefetch(e_.offset(e_.offset(row, strip, type_of(product_.left)), first, DType::i32));
      Value* end = ir_.CreateAdd(first, e_.constant(line_steps));
      if (!product_.extents.back().always_multiple_of(line_steps * product_.dot.group))
        end = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, end, steps_);
      e_.loop(first, end, 1, body);
    });
  }

  void emit_run(const std::vector<Value*>& left, Value* panel, const Sums& sums) {
    const int height = static_cast<int>(left.size());
    const int vectors = static_cast<int>(sums.size()) / height;
    Value* left_stride = e_.index(stride(product_.left, run_axis_));
    const std::function<void(Value*)> fetch_ahead = fetching_ahead(panel, height);
    along_run(left, [&](Value* step) {
      Value* line = e_.offset(panel, ir_.CreateMul(step, e_.constant(panel_)), DType::i32);
      std::vector<Value*> right;
      for (int v = 0; v < vectors; ++v)
        right.push_back(e_.load_vector(sums_, e_.offset(line, e_.constant(v * lanes_), DType::i32), nullptr));
      fetch_ahead(step);
      for (int r = 0; r < height; ++r) {
        Value* place = e_.offset(left[r], ir_.CreateMul(step, left_stride), DType::i32);
        Value* unit = e_.splat(ir_.CreateAlignedLoad(sums_->getScalarType(), place, llvm::Align(1)), lanes_);
        for (int v = 0; v < vectors; ++v) {
          llvm::AllocaInst* sum = sums[(r * vectors) + v];
          ir_.CreateStore(multiply_add(e_.read(sum), unit, right[v]), sum);
        }
      }
    });
  }

  Value* multiply_add(Value* sum, Value* left, Value* right) {
    if (product_.dot.intrinsic.empty()) {
      if (!is_float(product_.dot.accumulator)) return ir_.CreateAdd(sum, ir_.CreateMul(left, right));
      return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {sums_}, {left, right, sum});
    }
    llvm::Function* dot = llvm::Intrinsic::getOrInsertDeclaration(
        ir_.GetInsertBlock()->getModule(), llvm::Intrinsic::lookupIntrinsicID(product_.dot.intrinsic));
    llvm::Type* factors = dot->getArg(1)->getType();
    left = ir_.CreateBitCast(left, factors);
    right = ir_.CreateBitCast(right, factors);
    // An instruction that takes no sum only adds up its own products.
    if (dot->arg_size() == 2) return ir_.CreateAdd(sum, ir_.CreateCall(dot, {left, right}));
    return ir_.CreateCall(dot, {sum, left, right});
  }

  void finish_tile(const Strip& strip, Value* column, const Sums& sums, Value* last_mask) {
    const int vectors = static_cast<int>(sums.size() / strip.size());
    const auto for_each_sum = [&](std::span<const kernel::Store> stores,
                                  const std::function<void(ExpressionEmitter&, llvm::AllocaInst*)>& body) {
      for (int v = 0; v < vectors; ++v) {
        e_.axes[Product::column_axis] = ir_.CreateAdd(column, e_.constant(v * lanes_));
        const Lanes lanes{Product::column_axis, lanes_, v == vectors - 1 ? last_mask : nullptr};
        ExpressionEmitter shared(e_, lanes);
        shared.hoist(stores, strip_axes_);
        for (std::size_t r = 0; r < strip.size(); ++r) {
          enter(strip[r]);
          llvm::AllocaInst* sum = sums[(r * vectors) + v];
          ExpressionEmitter point(shared, lanes, {e_.read(sum)});
          body(point, sum);
        }
      }
    };
    e_.when(accumulates_, [&] {
      const Scalar total = Scalar::argument(0, product_.dot.accumulator) + product_.stores[0].targets[0];
      for_each_sum({}, [&](ExpressionEmitter& point, llvm::AllocaInst* sum) {
        ir_.CreateStore(point.vector(total), sum);
      });
    });
    for_each_sum(product_.stores,
                 [&](ExpressionEmitter& point, llvm::AllocaInst*) { point.store(product_.stores); });
  }

  Emitter& e_;
  llvm::IRBuilder<>& ir_;
  const Product& product_;
  int lanes_;
  int line_bytes_;
  int panel_;
  int run_axis_;  ///< The last depth axis.
  llvm::Type* sums_;
  Value* steps_;  ///< Of one run.
  Value* accumulates_;
  Value* right_ = nullptr;
  Mask strip_axes_ = 0;          ///< The row axes that strips run through,
  Extent rows_ = Extent::of(1);  ///< and how many rows those make.
  Value* first_row_ = nullptr;   ///< Of the strip in hand, among all the statement's.
  Value* ahead_ = nullptr;
  Value* rows_before_ = nullptr;  ///< Of the earlier statements that used this tile of the right operand.
  Value* pace_ = nullptr;         ///< Bytes to fetch ahead, for each row and step.
};

}  // namespace

void emit(Emitter& e, const Product& product) { ProductEmitter(e, product).emit_from(1, e.constant(0)); }

}  // namespace vitrail::cpu
