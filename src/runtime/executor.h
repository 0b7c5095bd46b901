#pragma once

#include <memory>
#include <span>

#include "runtime/plan.h"
#include "runtime/timetable.h"
#include "runtime/worker_pool.h"
#include "support/pages.h"

namespace vitrail {

struct RunOptions {
  /// Treats numbers below 2^-126 as zero. Some processors are a hundred times slower on them.
  bool flush_denormals = false;
  /// If set, each step's entry grows by the seconds that its tasks took, summed over the workers.
  std::vector<double>* step_seconds = nullptr;
};

/// Everything that one run needs.
struct Launch {
  const Plan& plan;
  const Timetable& timetable;
  std::span<const KernelFunction> functions;  ///< By code.
  std::span<std::byte* const> inputs;
  std::span<std::byte* const> outputs;
};

/// A launch with its arguments' addresses worked out.
class TaskRunner {
 public:
  TaskRunner(const Launch& launch, std::byte* arena);
  void run(int task, std::byte* scratch) const;

 private:
  const Launch& launch_;
  std::vector<std::byte*> addresses_;
  std::vector<std::size_t> first_address_;  ///< By step.
};

/// Owns the workers and the arena, which programs that run one after another share. One run at a time.
class Executor {
 public:
  explicit Executor(int workers) : pool_(workers) {}

  /// Each worker prefers its own queue, and takes others' ready tasks rather than wait.
  void run(const Launch& launch, const RunOptions& options);

  /// Each worker's scratch is whole huge pages: caches index by physical address, and small pages would
  /// collide.
  static int64_t scratch_stride(const Timetable& timetable) {
    return round_up(timetable.scratch_bytes, huge_page_bytes);
  }

 private:
  /// Memory that is replaced when a program needs more.
  struct Reserve {
    std::shared_ptr<std::byte> data;
    int64_t bytes = 0;

    std::byte* at_least(int64_t needed);
  };

  WorkerPool pool_;
  Reserve arena_;
  Reserve scratch_;
};

}  // namespace vitrail
