#include <llvm/IR/Module.h>

#include <set>

#include "compiler/cpu/statements.h"

namespace vitrail::cpu {
namespace {

using kernel::Product;

/// Covers the tile with register tiles, a strip of rows at a time. Each strip of the left operand stays in
/// the first cache level while the right operand's panels stream past it.
class ProductEmitter {
 public:
  ProductEmitter(Emitter& emitter, const Product& product)
      : e_(emitter),
        ir_(emitter.ir),
        product_(product),
        lanes_(emitter.machine.lanes()),
        line_bytes_(emitter.machine.caches[0].line_bytes),
        panel_(product.tile.vectors * lanes_),
        sums_(emitter.type(product.dot.accumulator, lanes_)) {
    for (const int axis : {Product::row_axis, Product::column_axis, Product::depth_axis})
      e_.axes[axis] = e_.constant(0);
    left_ = view(product.left, Product::row_axis);
    right_ = view(product.right, Product::column_axis);
    result_ = view(product.result, Product::row_axis);
    for (const Access& access : product.upcoming) upcoming_.push_back(view(access, Product::row_axis));
    steps_ = e_.index(ceil_div(product.depth.size, Index(product.dot.group)));
    accumulates_ = ir_.CreateICmpNE(e_.index(product.accumulates), e_.constant(0));
  }

  void emit() {
    Value* rows = e_.index(product_.rows.size);
    Value* row = e_.constant(0);
    for (const int64_t height : heights()) {
      Value* end = ir_.CreateAdd(row, e_.round_down(ir_.CreateSub(rows, row), height));
      e_.loop(row, end, height, [&](Value* first) { emit_strip(first, static_cast<int>(height)); });
      row = end;
    }
  }

 private:
  /// A matrix's first element, and the step along its axis that is not contiguous.
  struct View {
    Value* origin = nullptr;
    Value* stride = nullptr;
    DType type = DType::f32;
  };

  View view(const Access& access, int axis) {
    return {e_.address(access), e_.index(stride_along(e_.kernel.offset_of(access), axis).value()),
            e_.kernel.buffers[access.value].type};
  }

  Value* at(const View& matrix, Value* position) {
    return e_.offset(matrix.origin, ir_.CreateMul(position, matrix.stride), matrix.type);
  }

  /// Known remainders get a register tile of their own height. Others are covered by two short ones.
  std::set<int64_t, std::greater<>> heights() const {
    const int64_t full = product_.tile.rows;
    if (product_.rows.cases.empty()) return {full, std::max<int64_t>(full / 2, 1), 1};
    std::set<int64_t, std::greater<>> found;
    for (const int64_t rows : product_.rows.cases) {
      if (rows >= full) found.insert(full);
      if (rows % full != 0) found.insert(rows % full);
    }
    return found;
  }

  void emit_strip(Value* row, int height) {
    const kernel::Extent& columns = product_.columns;
    Value* count = e_.index(columns.size);
    Value* bulk = e_.round_down(count, panel_);
    e_.loop(e_.constant(0), bulk, panel_,
            [&](Value* column) { emit_tile(row, height, column, product_.tile.vectors, nullptr); });
    if (columns.always_multiple_of(panel_)) return;

    // Tiles start on a panel, so a known remainder has only one size.
    int64_t rest = columns.cases.empty() ? 1 : 0;
    for (const int64_t length : columns.cases) rest = std::max(rest, length % panel_);
    const int vectors = static_cast<int>(ceil_div(rest, lanes_));
    e_.loop(bulk, count, vectors * lanes_, [&](Value* column) {
      Value* in_last = ir_.CreateSub(ir_.CreateSub(count, column), e_.constant((vectors - 1) * lanes_));
      emit_tile(row, height, column, vectors, rest % lanes_ == 0 ? nullptr : e_.first_lanes(in_last, lanes_));
    });
  }

  void prefetch_upcoming(Value* row, int height, Value* column, int vectors) {
    for (const View& tile : upcoming_) {
      e_.loop(row, ir_.CreateAdd(row, e_.constant(height)), 1, [&](Value* position) {
        Value* first = e_.offset(at(tile, position), column, tile.type);
        for (int byte = 0; byte < vectors * lanes_ * size_of(tile.type); byte += line_bytes_)
          e_.prefetch(e_.offset(first, e_.constant(byte), DType::u8));
      });
    }
  }

  /// Loops along the depth. For each line of the left operand's rows, it fetches that line of the next strip.
  void along_depth(const std::vector<Value*>& left_rows, const std::function<void(Value*)>& body) {
    if (e_.kernel.buffers[product_.left.value].scratch_offset) {
      e_.loop(e_.constant(0), steps_, 1, body);
      return;
    }
    const int line_steps = line_bytes_ / 4;
    Value* strip = ir_.CreateMul(left_.stride, e_.constant(std::ssize(left_rows)));
    e_.loop(e_.constant(0), steps_, line_steps, [&](Value* first) {
      for (Value* row : left_rows)
        e_.prefetch(e_.offset(e_.offset(row, strip, left_.type), first, DType::i32));
      Value* end = ir_.CreateAdd(first, e_.constant(line_steps));
      if (!product_.depth.always_multiple_of(line_steps * product_.dot.group))
        end = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, end, steps_);
      e_.loop(first, end, 1, body);
    });
  }

  Value* multiply_add(Value* sum, Value* left, Value* right) {
    if (product_.dot.intrinsic.empty()) {
      if (!is_float(product_.dot.accumulator)) return ir_.CreateAdd(sum, ir_.CreateMul(left, right));
      return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {sums_}, {left, right, sum});
    }
    llvm::Function* dot = llvm::Intrinsic::getOrInsertDeclaration(
        ir_.GetInsertBlock()->getModule(), llvm::Intrinsic::lookupIntrinsicID(product_.dot.intrinsic));
    return ir_.CreateCall(dot, {sum, ir_.CreateBitCast(left, dot->getArg(1)->getType()),
                                ir_.CreateBitCast(right, dot->getArg(2)->getType())});
  }

  /// The sums start from zero even when they are then added to the result, which keeps each chain of
  /// additions short.
  void emit_tile(Value* row, int height, Value* column, int vectors, Value* last_mask) {
    std::vector<llvm::AllocaInst*> sums;
    for (int i = 0; i < height * vectors; ++i)
      ir_.CreateStore(llvm::Constant::getNullValue(sums_), sums.emplace_back(e_.variable(sums_)));
    std::vector<Value*> left_rows;
    for (int r = 0; r < height; ++r) left_rows.push_back(at(left_, ir_.CreateAdd(row, e_.constant(r))));
    // Whatever their type, operands are read in units of 32 bits.
    Value* panel_start = e_.round_down(column, panel_);
    Value* panel = e_.offset(at(right_, panel_start), ir_.CreateSub(column, panel_start), DType::i32);

    prefetch_upcoming(row, height, column, vectors);
    along_depth(left_rows, [&](Value* step) {
      Value* line = e_.offset(panel, ir_.CreateMul(step, e_.constant(panel_)), DType::i32);
      std::vector<Value*> right;
      for (int v = 0; v < vectors; ++v)
        right.push_back(e_.load_vector(sums_, e_.offset(line, e_.constant(v * lanes_), DType::i32), nullptr));
      for (int r = 0; r < height; ++r) {
        Value* unit = ir_.CreateAlignedLoad(sums_->getScalarType(), e_.offset(left_rows[r], step, DType::i32),
                                            llvm::Align(1));
        Value* left = e_.splat(unit, lanes_);
        for (int v = 0; v < vectors; ++v) {
          llvm::AllocaInst* sum = sums[(r * vectors) + v];
          ir_.CreateStore(multiply_add(e_.read(sum), left, right[v]), sum);
        }
      }
    });

    const auto write = [&](bool add) {
      for (int r = 0; r < height; ++r) {
        Value* first = e_.offset(at(result_, ir_.CreateAdd(row, e_.constant(r))), column, DType::i32);
        for (int v = 0; v < vectors; ++v) {
          Value* place = e_.offset(first, e_.constant(v * lanes_), DType::i32);
          Value* mask = v == vectors - 1 ? last_mask : nullptr;
          Value* sum = e_.read(sums[(r * vectors) + v]);
          if (add)
            sum = ir_.CreateBinOp(is_float(result_.type) ? llvm::Instruction::FAdd : llvm::Instruction::Add,
                                  sum, e_.load_vector(sums_, place, mask));
          e_.store_vector(sum, place, mask);
        }
      }
    };
    e_.when(accumulates_, [&] { write(true); }, [&] { write(false); });
  }

  Emitter& e_;
  llvm::IRBuilder<>& ir_;
  const Product& product_;
  int lanes_;
  int line_bytes_;
  int panel_;
  llvm::Type* sums_;
  View left_;
  View right_;
  View result_;
  std::vector<View> upcoming_;
  Value* steps_ = nullptr;
  Value* accumulates_ = nullptr;
};

}  // namespace

void emit(Emitter& e, const Product& product) { ProductEmitter(e, product).emit(); }

}  // namespace vitrail::cpu
