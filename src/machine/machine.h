#pragma once

#include <string>
#include <vector>

#include "support/arithmetic.h"
#include "support/dtype.h"

namespace vitrail {

enum class Architecture : std::uint8_t { x86_64, aarch64 };

/// One level of the memory hierarchy, as one core sees it while all cores are busy.
struct MemoryLevel {
  std::string name;
  int64_t bytes = 0;  ///< One worker's share of the capacity.
  int line_bytes = 64;
  double bytes_per_cycle = 0;  ///< Sustained bandwidth for one worker.
};

/// A vector instruction that adds `group` products of narrow elements to each 32-bit lane.
struct DotInstruction {
  DType broadcast;  ///< The operand that a product broadcasts: the left one.
  DType vector;
  DType accumulator;
  int group = 1;
  std::string intrinsic;  ///< LLVM's name for it, at the machine's vector width.
};

/// What the compiler knows of a processor. Nothing here is timed, so equal machines get equal programs.
struct Machine {
  std::string name;  ///< For people: "AMD EPYC (avx512)".
  Architecture architecture = Architecture::x86_64;
  std::string features;  ///< In LLVM's spelling: "+avx2,+fma".
  int workers = 1;
  int vector_bytes = 32;
  int vector_registers = 16;
  int fma_units = 2;
  int fma_latency = 4;
  double nominal_ghz = 3;  ///< Only turns modelled cycles into modelled seconds.
  std::vector<DotInstruction> dots;
  std::vector<MemoryLevel> caches;  ///< Innermost first; at least two.
  double memory_bytes_per_cycle = 4;

  int lanes() const { return vector_bytes / 4; }
};

struct MachineRequest {
  int threads = 0;  ///< 0 takes one for each physical core that the affinity mask and the cgroup quota allow.
  /// "avx512", "avx2" or "neon". Empty takes the VITRAIL_TARGET variable, or else the best that the host
  /// runs. A target that the host cannot run is still described, so that programs can be compiled for it.
  std::string target;
};

/// Describes this computer. Rejects an unknown target or a processor that has none of them.
Machine host_machine(const MachineRequest& request = {});

bool host_can_run(const Machine& machine);

/// The memory that this process may still take: what the kernel calls available, within cgroup limits.
int64_t available_memory_bytes();

/// Several lines that show every field.
std::string to_string(const Machine& machine);

}  // namespace vitrail
