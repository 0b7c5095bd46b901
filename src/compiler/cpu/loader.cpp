#include "compiler/cpu/loader.h"

#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "compiler/cpu/call.h"
#include "compiler/cpu/codegen.h"
#include "compiler/cpu/math.h"
#include "compiler/cpu/order.h"
#include "graph/number.h"
#include "support/error.h"

namespace vitrail::cpu {
namespace {

void check(llvm::Error error) {
  if (error) internal_error("cannot load a kernel: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> outcome) {
  check(outcome.takeError());
  return std::move(*outcome);
}

}  // namespace

LoadedCode load(std::span<const Plan::Code> codes) {
  initialize_targets();
  const std::shared_ptr<llvm::orc::LLJIT> jit =
      checked(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  check(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(
      {{jit->mangleAndIntern(order_keys_symbol), llvm::orc::ExecutorSymbolDef::fromPtr(&order_keys)},
       {jit->mangleAndIntern(call_handler_symbol), llvm::orc::ExecutorSymbolDef::fromPtr(&call_handler)},
       {jit->mangleAndIntern(apply_real_symbol), llvm::orc::ExecutorSymbolDef::fromPtr(&apply_real)}})));
  LoadedCode loaded{{}, jit};
  for (const Plan::Code& code : codes) {
    check(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(code.object, code.symbol)));
    loaded.functions.push_back(checked(jit->lookup(code.symbol)).toPtr<KernelFunction>());
  }
  return loaded;
}

}  // namespace vitrail::cpu
