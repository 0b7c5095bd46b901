#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel/kernel.h"

namespace vitrail::cpu {

using llvm::Value;

/// The points that one vector covers: `width` steps along an axis from the axis's current value.
struct Lanes {
  int axis = -1;
  int width = 0;          ///< 0 stands for a single scalar.
  Value* mask = nullptr;  ///< Null if every lane is active.
  /// Accesses to main memory prefetch this many steps further along `next_axis`.
  int next_axis = -1;
  int steps_ahead = 0;
};

/// The state of one kernel's translation to LLVM IR, and the pieces that all statements need: loops, index
/// arithmetic and memory accesses. An f16 or a bf16 is an i16 here, and a boolean an i1.
class Emitter {
 public:
  /// Starts a function of type `KernelFunction`.
  Emitter(llvm::Module& module, const std::string& symbol, const kernel::Kernel& kernel,
          const Machine& machine);

  llvm::Type* type(DType element, int width = 0);
  Value* constant(int64_t value) { return ir.getInt64(value); }
  Value* splat(Value* value, int width);
  /// Stack memory. Scalars and vectors in it become registers.
  llvm::AllocaInst* variable(llvm::Type* held);
  Value* read(llvm::AllocaInst* slot) { return ir.CreateLoad(slot->getAllocatedType(), slot); }

  /// Runs `body` on `begin`, `begin + step`, ... while that is below `end`.
  void loop(Value* begin, Value* end, int64_t step, const std::function<void(Value*)>& body);
  void when(Value* condition, const std::function<void()>& body, const std::function<void()>& otherwise = {});
  /// The largest multiple of `unit` that is not above `count`, which is not negative.
  Value* round_down(Value* count, int64_t unit);
  /// A mask of the first `count` lanes. `count` may be negative or past the width.
  Value* first_lanes(Value* count, int width);

  /// An i64, or a vector of them if the index varies along the lanes.
  Value* index(const Index& expression, const Lanes& lanes = {});
  /// Whether the index is at least 0: an i1, or a vector of them.
  Value* inside(const Index& condition, const Lanes& lanes = {});

  /// The address of an element, for the current values of the axes.
  Value* address(const Access& access);
  Value* offset(Value* pointer, Value* elements, DType element);
  Value* load(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes);
  void store(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes, Value* value);
  /// At least this many bytes of zeros.
  Value* zeros(int64_t bytes);
  /// Asks for a line to be brought into the second cache level. Any address will do.
  void prefetch(Value* pointer);
  /// A contiguous vector; inactive lanes read as zero.
  Value* load_vector(llvm::Type* vector, Value* pointer, Value* mask);
  void store_vector(Value* vector, Value* pointer, Value* mask);

  llvm::IRBuilder<> ir;
  const kernel::Kernel& kernel;
  const Machine& machine;
  std::vector<Value*> axes;
  std::vector<Value*> counters;

 private:
  /// One pointer to contiguous elements, or a vector of pointers.
  struct Place {
    Value* pointer = nullptr;
    Value* mask = nullptr;
  };
  Place locate(const Access& access, const std::vector<Value*>& lookups, const Lanes& lanes);
  /// Null unless the elements are near enough to load together and rearrange.
  Value* load_shuffled(const Access& access, const Lanes& lanes, llvm::Type* vector);
  Value* factor(const Index::Factor& part, const Lanes& lanes);
  /// Splats one of two values if only the other is a vector.
  std::pair<Value*, Value*> matched(Value* a, Value* b);

  llvm::Function* function_;
  std::vector<Value*> symbols_;
  std::vector<Value*> buffers_;
};

/// The number of lanes; 0 for a scalar.
int width_of(const Value* value);

}  // namespace vitrail::cpu
