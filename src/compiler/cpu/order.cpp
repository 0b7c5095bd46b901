#include "compiler/cpu/order.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

#include "compiler/cpu/statements.h"

namespace vitrail::cpu {

void order_keys(const int64_t* keys, int64_t* positions, int64_t length, int64_t count) {
  const auto precedes = [keys](int64_t a, int64_t b) {
    return std::pair(keys[a], a) < std::pair(keys[b], b);
  };
  const std::span kept(positions, count);
  if (count == length) {
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::sort(kept, precedes);
  } else {
    std::ranges::partial_sort_copy(std::views::iota(int64_t{0}, length), kept, precedes);
  }
}

void emit(Emitter& e, const kernel::Order& order) {
  llvm::IRBuilder<>& ir = e.ir;
  const llvm::FunctionCallee callee = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      order_keys_symbol, ir.getVoidTy(), ir.getPtrTy(), ir.getPtrTy(), ir.getInt64Ty(), ir.getInt64Ty());
  ir.CreateCall(callee, {e.address(order.keys), e.address(order.positions), e.index(order.length),
                         e.index(order.count)});
}

}  // namespace vitrail::cpu
