#include "compiler/cpu/emitter.h"

#include <llvm/IR/Module.h>

#include "compiler/tiling/strides.h"

namespace vitrail::cpu {
namespace {

/// Far past any lane count, and far from overflowing 32 bits.
constexpr int64_t lane_limit = int64_t{1} << 30U;
constexpr int64_t small_stride = 1 << 16;

llvm::Align element_alignment(llvm::Type* type) { return llvm::Align(type->getScalarSizeInBits() / 8); }

/// -1 unless the mask is a constant with one.
int only_active_lane(Value* mask) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  std::vector<int> active;
  for (int lane = 0; known != nullptr && lane < width_of(mask); ++lane) {
    if (!known->getAggregateElement(lane)->isNullValue()) active.push_back(lane);
  }
  return active.size() == 1 ? active[0] : -1;
}

}  // namespace

int width_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 0 : static_cast<int>(vector->getNumElements());
}

Emitter::Emitter(llvm::Module& module, const std::string& symbol, const kernel::Kernel& kernel,
                 const Machine& machine)
    : ir(module.getContext()),
      kernel(kernel),
      machine(machine),
      axes(max_axes),
      counters(64),
      symbols_(max_symbols) {
  llvm::Type* pointer = ir.getPtrTy();
  function_ = llvm::Function::Create(
      llvm::FunctionType::get(ir.getVoidTy(), {pointer, pointer, ir.getInt64Ty(), pointer}, false),
      llvm::Function::ExternalLinkage, symbol, module);
  function_->setDoesNotThrow();
  for (const char* attribute : {"min-legal-vector-width", "prefer-vector-width"}) {
    function_->addFnAttr(attribute, std::to_string(8 * machine.vector_bytes));
  }

  // The first block holds the variables and the sizes, which are added as they are needed.
  auto* entry = llvm::BasicBlock::Create(module.getContext(), "", function_);
  auto* start = llvm::BasicBlock::Create(module.getContext(), "", function_);
  ir.SetInsertPoint(entry);
  ir.CreateBr(start);
  ir.SetInsertPoint(start);

  int argument = 0;
  for (const kernel::Buffer& buffer : kernel.buffers) {
    buffers_.push_back(
        buffer.scratch_offset
            ? ir.CreatePtrAdd(function_->getArg(3), index(*buffer.scratch_offset))
            : ir.CreateLoad(pointer, ir.CreateConstGEP1_64(pointer, function_->getArg(0), argument++)));
  }
  Value* task = function_->getArg(2);
  for (std::size_t dim = kernel.grid.size(); dim-- > 0;) {
    Value* count = index(kernel.grid[dim]);
    counters[dim] = ir.CreateURem(task, count);
    task = ir.CreateUDiv(task, count);
  }
}

llvm::Type* Emitter::type(DType element, int width) {
  llvm::Type* scalar = ir.getIntNTy(element == DType::boolean ? 1 : 8 * size_of(element));
  if (element == DType::f32) scalar = ir.getFloatTy();
  if (element == DType::f64) scalar = ir.getDoubleTy();
  return width == 0 ? scalar : llvm::FixedVectorType::get(scalar, width);
}

Value* Emitter::splat(Value* value, int width) {
  return width_of(value) > 0 || width == 0 ? value : ir.CreateVectorSplat(width, value);
}

std::pair<Value*, Value*> Emitter::matched(Value* a, Value* b) {
  Value* first = splat(a, width_of(b));
  return {first, splat(b, width_of(a))};
}

llvm::AllocaInst* Emitter::variable(llvm::Type* held) {
  return llvm::IRBuilder<>(&function_->getEntryBlock(), function_->getEntryBlock().begin())
      .CreateAlloca(held);
}

void Emitter::loop(Value* begin, Value* end, int64_t step, const std::function<void(Value*)>& body) {
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(begin);
  const auto* limit = llvm::dyn_cast<llvm::ConstantInt>(end);
  when(ir.CreateICmpSLT(begin, end), [&] {
    if (first != nullptr && limit != nullptr && first->getSExtValue() + step >= limit->getSExtValue()) {
      body(begin);
      return;
    }
    llvm::BasicBlock* before = ir.GetInsertBlock();
    auto* head = llvm::BasicBlock::Create(ir.getContext(), "", function_);
    ir.CreateBr(head);
    ir.SetInsertPoint(head);
    llvm::PHINode* position = ir.CreatePHI(ir.getInt64Ty(), 2);
    position->addIncoming(begin, before);
    body(position);
    Value* next = ir.CreateNSWAdd(position, constant(step));
    position->addIncoming(next, ir.GetInsertBlock());
    auto* after = llvm::BasicBlock::Create(ir.getContext(), "", function_);
    ir.CreateCondBr(ir.CreateICmpSLT(next, end), head, after);
    ir.SetInsertPoint(after);
  });
}

void Emitter::when(Value* condition, const std::function<void()>& body,
                   const std::function<void()>& otherwise) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    if (const auto& taken = known->isOne() ? body : otherwise) taken();
    return;
  }
  auto* yes = llvm::BasicBlock::Create(ir.getContext(), "", function_);
  auto* no = llvm::BasicBlock::Create(ir.getContext(), "", function_);
  auto* after = llvm::BasicBlock::Create(ir.getContext(), "", function_);
  ir.CreateCondBr(condition, yes, no);
  for (const auto& [block, emit] : {std::pair{yes, &body}, std::pair{no, &otherwise}}) {
    ir.SetInsertPoint(block);
    if (*emit) (*emit)();
    ir.CreateBr(after);
  }
  ir.SetInsertPoint(after);
}

Value* Emitter::round_down(Value* count, int64_t unit) {
  return ir.CreateSub(count, ir.CreateURem(count, constant(unit)));
}

Value* Emitter::first_lanes(Value* count, int width) {
  Value* lanes = ir.CreateStepVector(type(DType::i32, width));
  return ir.CreateICmpSLT(lanes, splat(ir.CreateTrunc(count, ir.getInt32Ty()), width));
}

Value* Emitter::factor(const Index::Factor& part, const Lanes& lanes) {
  if (!part.operands) {
    const auto [kind, id] = part.variable;
    if (kind == Variable::Kind::counter) return counters[id];
    if (kind == Variable::Kind::axis) {
      if (id != lanes.axis || lanes.width == 0) return axes[id];
      return ir.CreateAdd(splat(axes[id], lanes.width), ir.CreateStepVector(type(DType::i64, lanes.width)));
    }
    if (symbols_[id] == nullptr) {
      llvm::IRBuilder<> entry(function_->getEntryBlock().getTerminator());
      symbols_[id] = entry.CreateLoad(ir.getInt64Ty(),
                                      entry.CreateConstGEP1_64(ir.getInt64Ty(), function_->getArg(1), id));
    }
    return symbols_[id];
  }
  const auto& [first, second] = *part.operands;
  const bool divides = part.kind == Index::Factor::Kind::quotient;
  Value* left = index(first, lanes);
  const auto [a, b] = matched(left, index(divides ? max(second, 1) : second, lanes));
  if (!divides)
    return ir.CreateBinaryIntrinsic(
        part.kind == Index::Factor::Kind::min ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, a, b);
  if (is_nonnegative(first)) return ir.CreateUDiv(a, b);
  // For a negative dividend, the floor quotient is the complement of the complement's quotient.
  Value* sign = ir.CreateAShr(a, 63);
  return ir.CreateXor(ir.CreateUDiv(ir.CreateXor(a, sign), b), sign);
}

Value* Emitter::index(const Index& expression, const Lanes& lanes) {
  Value* sum = constant(expression.constant_part());
  // Terms sort with the axes before the counters. Adding the slowest-changing first lets their sum be
  // hoisted.
  for (const Index::Term& term : llvm::reverse(expression.terms())) {
    Value* part = constant(term.coefficient);
    for (const Index::Factor& each : term.factors) {
      const auto [a, b] = matched(part, factor(each, lanes));
      part = ir.CreateMul(b, a);
    }
    const auto [a, b] = matched(sum, part);
    sum = ir.CreateAdd(b, a);
  }
  return sum;
}

Value* Emitter::inside(const Index& condition, const Lanes& lanes) {
  const std::optional<Index> stride = lanes.width == 0 ? Index(0) : stride_along(condition, lanes.axis);
  if (!stride || !stride->is_constant() || *stride == 0 || std::abs(stride->constant_part()) > small_stride) {
    Value* value = index(condition, lanes);
    return ir.CreateICmpSGE(value, llvm::Constant::getNullValue(value->getType()));
  }
  // Comparing 32-bit lanes is twice as quick, and the clamp changes no lane's sign.
  Value* base = ir.CreateBinaryIntrinsic(llvm::Intrinsic::smin, index(condition), constant(lane_limit));
  base = ir.CreateTrunc(ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, base, constant(-lane_limit)),
                        ir.getInt32Ty());
  llvm::Type* vector = type(DType::i32, lanes.width);
  Value* steps = ir.CreateMul(ir.CreateStepVector(vector),
                              llvm::ConstantInt::getSigned(vector, -stride->constant_part()));
  return ir.CreateICmpSGE(splat(base, lanes.width), steps);
}

Value* Emitter::offset(Value* pointer, Value* elements, DType element) {
  return ir.CreateGEP(ir.getIntNTy(8 * size_of(element)), pointer, elements);
}

Value* Emitter::address(const Access& access) {
  return offset(buffers_[access.value], index(kernel.offset_of(access)), kernel.buffers[access.value].type);
}

Emitter::Place Emitter::locate(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes) {
  const kernel::Buffer& buffer = kernel.buffers[access.value];
  const Index position = kernel.offset_of(access);
  const bool contiguous =
      lanes.width == 0 || (stride_along(position, lanes.axis) == Index(1) &&
                           std::ranges::all_of(lookups, [](Value* row) { return width_of(row) == 0; }));
  Value* elements = contiguous ? index(position) : splat(index(position, lanes), lanes.width);
  Value* mask = lanes.mask;
  const auto require = [&](Value* holds) {
    mask = mask == nullptr ? splat(holds, lanes.width) : ir.CreateAnd(mask, splat(holds, lanes.width));
  };
  for (const Index& condition : access.valid) require(inside(condition, lanes));
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const int dim = access.lookups[i];
    const auto [start, moved] = matched(index(access.indices[dim], lanes), lookups[i]);
    require(ir.CreateICmpULT(ir.CreateAdd(start, moved), splat(index(buffer.shape[dim]), width_of(moved))));
    Value* step = ir.CreateMul(lookups[i], splat(index(buffer.strides[dim]), width_of(lookups[i])));
    elements = ir.CreateAdd(elements, splat(step, width_of(elements)));
  }
  Value* pointer = offset(buffers_[access.value], elements, buffer.type);
  const Index pitch = stride_along(position, lanes.next_axis).value_or(0);
  if (contiguous && lookups.empty() && !buffer.scratch_offset && pitch != 0) {
    Value* ahead = offset(pointer, index(pitch * lanes.steps_ahead), buffer.type);
    for (int byte = 0; byte < lanes.width * size_of(buffer.type); byte += machine.caches[0].line_bytes)
      prefetch(offset(ahead, constant(byte), DType::u8));
  }
  return {pointer, mask};
}

Value* Emitter::zeros(int64_t bytes) {
  llvm::Type* array = llvm::ArrayType::get(ir.getInt8Ty(), bytes);
  auto* global = llvm::cast<llvm::GlobalVariable>(
      function_->getParent()->getOrInsertGlobal("zeros" + std::to_string(bytes), array));
  global->setInitializer(llvm::Constant::getNullValue(array));
  global->setLinkage(llvm::GlobalValue::PrivateLinkage);
  global->setAlignment(llvm::Align(machine.caches[0].line_bytes));
  return global;
}

void Emitter::prefetch(Value* pointer) {
  constexpr int for_reading = 0;
  constexpr int second_level = 2;
  constexpr int data = 1;
  ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {pointer->getType()},
                     {pointer, ir.getInt32(for_reading), ir.getInt32(second_level), ir.getInt32(data)});
}

Value* Emitter::load_vector(llvm::Type* vector, Value* pointer, Value* mask) {
  if (mask == nullptr) return ir.CreateAlignedLoad(vector, pointer, element_alignment(vector));
  return ir.CreateMaskedLoad(vector, pointer, element_alignment(vector), mask,
                             llvm::Constant::getNullValue(vector));
}

void Emitter::store_vector(Value* vector, Value* pointer, Value* mask) {
  if (mask == nullptr) {
    ir.CreateAlignedStore(vector, pointer, element_alignment(vector->getType()));
  } else if (const int lane = only_active_lane(mask); lane >= 0) {
    // LLVM 22 would make this a scalar store itself, but of a narrowed value's original width.
    Value* element = ir.CreateExtractElement(vector, lane);
    store_vector(element, ir.CreateConstGEP1_64(element->getType(), pointer, lane), nullptr);
  } else {
    ir.CreateMaskedStore(vector, pointer, element_alignment(vector->getType()), mask);
  }
}

Value* Emitter::load_shuffled(const Access& access, const Lanes& lanes, llvm::Type* vector) {
  const Index position = kernel.offset_of(access);
  if (lanes.width == 0 || !access.lookups.empty() || stride_along(position, lanes.axis) == Index(1))
    return nullptr;
  const std::optional<std::vector<int64_t>> offsets = lane_offsets(position, lanes.axis, lanes.width);
  if (!offsets) return nullptr;
  const auto [lowest, highest] = std::ranges::minmax(*offsets);
  const int span = static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::max<int64_t>(highest - lowest + 1, lanes.width))));
  // An element is loaded if the first lane that wants it is active. Active lanes come first.
  std::vector<int> element_of(lanes.width);
  std::vector<int> lane_of(span, lanes.width);
  for (int lane = lanes.width - 1; lane >= 0; --lane) {
    element_of[lane] = static_cast<int>((*offsets)[lane] - lowest);
    lane_of[element_of[lane]] = lane;
  }
  const bool repeats = std::ranges::count(lane_of, lanes.width) > span - lanes.width;
  llvm::Type* flags = type(DType::boolean, lanes.width);
  Value* active = lanes.mask != nullptr ? lanes.mask : llvm::Constant::getAllOnesValue(flags);
  Value* valid = ir.getTrue();
  for (const Index& condition : access.valid) {
    const bool varies = has(axes_in(condition), lanes.axis);
    if (varies && repeats) return nullptr;
    Value*& all = varies ? active : valid;
    all = ir.CreateAnd(inside(condition, lanes), all);
  }
  Value* mask = ir.CreateShuffleVector(active, llvm::Constant::getNullValue(flags), lane_of);
  if (!access.valid.empty())
    mask = ir.CreateSelect(valid, mask, llvm::Constant::getNullValue(mask->getType()));
  Value* first = offset(address(access), constant(lowest), kernel.buffers[access.value].type);
  return ir.CreateShuffleVector(
      load_vector(llvm::FixedVectorType::get(vector->getScalarType(), span), first, mask), element_of);
}

Value* Emitter::load(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes) {
  const DType element = kernel.buffers[access.value].type;
  llvm::Type* stored = type(element == DType::boolean ? DType::u8 : element, lanes.width);
  llvm::Constant* zero = llvm::Constant::getNullValue(stored);
  if (Value* value = load_shuffled(access, lanes, stored))
    return element == DType::boolean ? ir.CreateICmpNE(value, zero) : value;
  const Place place = locate(access, lookups, lanes);
  Value* value = nullptr;
  if (width_of(place.pointer) > 0) {
    value = ir.CreateMaskedGather(stored, place.pointer, element_alignment(stored), place.mask, zero);
  } else if (lanes.width == 0 && place.mask != nullptr) {
    llvm::AllocaInst* fallback = variable(stored);
    ir.CreateStore(zero, fallback);
    value = ir.CreateLoad(stored, ir.CreateSelect(place.mask, place.pointer, fallback));
  } else {
    value = load_vector(stored, place.pointer, place.mask);
  }
  return element == DType::boolean ? ir.CreateICmpNE(value, zero) : value;
}

void Emitter::store(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes,
                    Value* value) {
  value = splat(value, lanes.width);
  if (kernel.buffers[access.value].type == DType::boolean)
    value = ir.CreateZExt(value, type(DType::u8, lanes.width));
  const Place place = locate(access, lookups, lanes);
  if (width_of(place.pointer) > 0) {
    ir.CreateMaskedScatter(value, place.pointer, element_alignment(value->getType()), place.mask);
  } else if (lanes.width == 0 && place.mask != nullptr) {
    when(place.mask, [&] { ir.CreateStore(value, place.pointer); });
  } else {
    store_vector(value, place.pointer, place.mask);
  }
}

}  // namespace vitrail::cpu
