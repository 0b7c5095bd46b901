#include "compiler/cpu/codegen.h"

#include <llvm-c/Target.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <mutex>

#include "compiler/cpu/statements.h"
#include "support/error.h"

namespace vitrail::cpu {
namespace {

void emit_block(Emitter& e, const kernel::Block& block);

void emit(Emitter& e, const kernel::Loop& loop) {
  e.loop(e.constant(0), e.index(loop.trips), 1, [&](Value* position) {
    e.counters[loop.counter] = position;
    emit_block(e, loop.body);
  });
}

void emit(Emitter& e, const kernel::Guard& guard) {
  Value* holds = e.ir.getTrue();
  for (const Index& condition : guard.conditions) holds = e.ir.CreateAnd(e.inside(condition), holds);
  e.when(holds, [&] { emit_block(e, guard.body); });
}

void emit_block(Emitter& e, const kernel::Block& block) {
  for (const kernel::Statement& statement : block)
    std::visit([&](const auto& kind) { emit(e, kind); }, statement.kind);
}

/// Only the features decide the code, so processors with the same features share it.
std::unique_ptr<llvm::TargetMachine> target_machine(const Machine& machine) {
  initialize_targets();
  const bool x86 = machine.architecture == Architecture::x86_64;
  const llvm::Triple triple(x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu");
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) internal_error("{}", problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, x86 ? "x86-64-v3" : "generic", machine.features, {}, llvm::Reloc::PIC_));
}

}  // namespace

void initialize_targets() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
}

std::string compile_kernel(const kernel::Kernel& kernel, const std::string& symbol, const Machine& machine) {
  const std::unique_ptr<llvm::TargetMachine> target = target_machine(machine);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module(symbol, context);
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
  Emitter emitter(module, symbol, kernel, machine);
  emit_block(emitter, kernel.body);
  emitter.ir.CreateRetVoid();

  std::string problems;
  llvm::raw_string_ostream report(problems);
  if (llvm::verifyModule(module, &report))
    internal_error("bad code for a kernel: {}\n{}", problems, to_string(kernel));

  // The vectors are explicit already, so a few cheap passes do all that is left.
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(target->getTargetIRAnalysis()));
  passes.add(llvm::createPromoteMemoryToRegisterPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  ensure(!target->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile),
         "the target writes object files");
  passes.run(module);
  return std::string(object);
}

}  // namespace vitrail::cpu
