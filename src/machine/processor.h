#pragma once

#include <set>
#include <string>

#include "machine/machine.h"

namespace vitrail {

/// Designs whose vector units differ in a way that the feature flags do not show.
enum class ProcessorFamily : std::uint8_t { other, intel, zen4 };

/// What a processor can execute.
struct Processor {
  Architecture architecture = Architecture::x86_64;
  ProcessorFamily family = ProcessorFamily::other;
  std::set<std::string> features;  ///< In LLVM's spelling, without a sign: "avx2".
};

/// This computer's processor, with those of its features that a target can use and the kernel has enabled.
Processor host_processor();

}  // namespace vitrail
