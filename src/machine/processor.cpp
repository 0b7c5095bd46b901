#include "machine/processor.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace vitrail {

#ifdef __x86_64__

Processor host_processor() {
  Processor processor{.architecture = Architecture::x86_64};
  if (__builtin_cpu_is("intel")) processor.family = ProcessorFamily::intel;
  // Zen 3 has this family number too, but no AVX-512.
  if (__builtin_cpu_is("amdfam19h") && __builtin_cpu_supports("avx512f")) {
    processor.family = ProcessorFamily::zen4;
  }
  if (__builtin_cpu_supports("avx2")) processor.features.insert("avx2");
  if (__builtin_cpu_supports("fma")) processor.features.insert("fma");
  if (__builtin_cpu_supports("avx512f")) processor.features.insert("avx512f");
  if (__builtin_cpu_supports("avx512vl")) processor.features.insert("avx512vl");
  if (__builtin_cpu_supports("avx512bw")) processor.features.insert("avx512bw");
  if (__builtin_cpu_supports("avx512dq")) processor.features.insert("avx512dq");
  if (__builtin_cpu_supports("avx512bf16")) processor.features.insert("avx512bf16");
  if (__builtin_cpu_supports("avx512vnni")) processor.features.insert("avx512vnni");
  return processor;
}

#elif defined(__aarch64__)

Processor host_processor() {
  Processor processor{.architecture = Architecture::aarch64};
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0) processor.features.insert("neon");
  return processor;
}

#else
#error "Vitrail runs on x86-64 and AArch64."
#endif

}  // namespace vitrail
