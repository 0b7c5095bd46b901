#pragma once

#include <string>

namespace vitrail {

/// What a kernel does and how it is tiled, for people.
struct KernelSummary {
  std::string text;
};

}  // namespace vitrail
