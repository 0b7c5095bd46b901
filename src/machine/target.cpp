#include "machine/target.h"

#include <array>
#include <sstream>

#include "support/error.h"

namespace vitrail {
namespace {

Machine avx512(const Processor& processor) {
  Machine machine{.name = "avx512",
                  .features = "+avx2,+fma,+avx512f,+avx512vl,+avx512bw,+avx512dq",
                  .vector_bytes = 64,
                  .vector_registers = 32};
  // Zen 4 runs a 512-bit instruction as two halves.
  if (processor.family == ProcessorFamily::zen4) machine.fma_units = 1;
  if (processor.features.contains("avx512bf16")) {
    machine.features += ",+avx512bf16";
    // Intel's cores issue this instruction at no more than half the rate of an fp32 FMA, so it gains nothing.
    if (processor.family != ProcessorFamily::intel) {
      machine.dots.push_back({DType::bf16, DType::bf16, DType::f32, 2, "llvm.x86.avx512bf16.dpbf16ps.512"});
    }
  }
  if (processor.features.contains("avx512vnni")) {
    machine.features += ",+avx512vnni";
    machine.dots.push_back({DType::u8, DType::i8, DType::i32, 4, "llvm.x86.avx512.vpdpbusd.512"});
    machine.dots.push_back({DType::i16, DType::i16, DType::i32, 2, "llvm.x86.avx512.vpdpwssd.512"});
  } else {
    machine.dots.push_back({DType::i16, DType::i16, DType::i32, 2, "llvm.x86.avx512.pmaddw.d.512"});
  }
  return machine;
}

Machine avx2() {
  return {.name = "avx2",
          .features = "+avx2,+fma",
          .vector_bytes = 32,
          .vector_registers = 16,
          .dots = {{DType::i16, DType::i16, DType::i32, 2, "llvm.x86.avx2.pmadd.wd"}}};
}

Machine neon() {
  return {.name = "neon",
          .architecture = Architecture::aarch64,
          .features = "+neon",
          .vector_bytes = 16,
          .vector_registers = 32};
}

}  // namespace

std::string_view best_target(const Processor& processor) {
  constexpr std::array<std::string_view, 3> widest_first{"avx512", "avx2", "neon"};
  for (const std::string_view target : widest_first) {
    if (can_run(processor, describe_target(target, processor))) return target;
  }
  reject("this processor has none of AVX-512, AVX2 with FMA, and NEON");
}

Machine describe_target(std::string_view target, const Processor& processor) {
  if (target == "avx512") return avx512(processor);
  if (target == "avx2") return avx2();
  if (target == "neon") return neon();
  reject("unknown target '{}'; the targets are avx512, avx2 and neon", target);
}

bool can_run(const Processor& processor, const Machine& machine) {
  std::istringstream features(machine.features);
  for (std::string feature; std::getline(features, feature, ',');) {
    if (feature.starts_with('+') && !processor.features.contains(feature.substr(1))) return false;
  }
  return processor.architecture == machine.architecture;
}

}  // namespace vitrail
