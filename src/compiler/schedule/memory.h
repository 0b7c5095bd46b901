#pragma once

#include "runtime/plan.h"

namespace vitrail {

struct MemoryPlan {
  std::vector<int64_t> offsets;  ///< By storage.
  int64_t bytes = 0;
  /// For each step, the earlier steps that use memory which it takes over.
  std::vector<std::vector<int>> predecessors;
};

/// Lays the plan's intermediate storages out in one arena, reusing memory once its last reader has run.
MemoryPlan plan_memory(const Plan& plan, std::span<const int64_t> sizes);

}  // namespace vitrail
