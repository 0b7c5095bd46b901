#include "compiler/cpu/call.h"

#include <llvm/IR/Module.h>

#include "compiler/cpu/statements.h"
#include "graph/external.h"

namespace vitrail::cpu {
namespace {

Value* stack_array(Emitter& e, const std::vector<Value*>& elements) {
  llvm::Type* element = elements[0]->getType();
  Value* array = e.variable(llvm::ArrayType::get(element, elements.size()));
  for (std::size_t i = 0; i < elements.size(); ++i)
    e.ir.CreateStore(elements[i], e.ir.CreateConstGEP1_64(element, array, i));
  return array;
}

}  // namespace

void call_handler(std::byte* const* tensors, const int64_t* types, int64_t count) {
  std::vector<HostTensor> views;
  for (std::byte* data : std::span(tensors, count)) {
    const std::span shape(types + 2, types[1]);
    views.emplace_back(static_cast<DType>(types[0]), std::vector(shape.begin(), shape.end()),
                       std::shared_ptr<std::byte>(std::shared_ptr<void>(), data));
    types = shape.data() + shape.size();
  }
  ExternalHandler::dispatch(views.front().elements<std::uint64_t>()[0],
                            std::span(views).subspan(1, count - 2), views.back());
}

void emit(Emitter& e, const kernel::Call& call) {
  std::vector<Value*> tensors;
  std::vector<Value*> types;
  for (const int id : call.buffers) {
    const kernel::Buffer& buffer = e.kernel.buffers[id];
    tensors.push_back(e.address({id, std::vector<Index>(buffer.shape.size())}));
    types.push_back(e.constant(static_cast<int64_t>(buffer.type)));
    types.push_back(e.constant(std::ssize(buffer.shape)));
    for (const Index& size : buffer.shape) types.push_back(e.index(size));
  }
  llvm::IRBuilder<>& ir = e.ir;
  const llvm::FunctionCallee callee = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      call_handler_symbol, ir.getVoidTy(), ir.getPtrTy(), ir.getPtrTy(), ir.getInt64Ty());
  ir.CreateCall(callee, {stack_array(e, tensors), stack_array(e, types), e.constant(std::ssize(tensors))});
}

}  // namespace vitrail::cpu
