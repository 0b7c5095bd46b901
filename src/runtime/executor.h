#pragma once

#include <span>

#include "runtime/plan.h"
#include "runtime/team.h"
#include "runtime/timeline.h"
#include "runtime/timetable.h"

namespace vitrail {

struct RunOptions {
  /// Treats numbers below 2^-126 as zero. Some processors are a hundred times slower on them.
  bool flush_denormals = false;
  Timeline* timeline = nullptr;  ///< If set, it is replaced with this run's.
  Team* team = nullptr;          ///< Supplies the threads; `own_team()` if null.
};

/// Everything that one run needs.
struct Launch {
  const Plan& plan;
  const Timetable& timetable;
  std::span<const KernelFunction> functions;  ///< By code.
  std::span<std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  bool is_brief = false;  ///< Waking other threads would take longer than the work.
};

/// A launch with its arguments' addresses worked out.
class TaskRunner {
 public:
  TaskRunner() = default;
  TaskRunner(const Launch& launch, std::byte* arena) { bind(launch, arena); }

  void bind(const Launch& launch, std::byte* arena);
  void run(int task, std::byte* scratch) const;

 private:
  const Launch* launch_ = nullptr;
  std::vector<std::byte*> addresses_;
  std::vector<std::size_t> first_address_;  ///< By step.
};

/// Runs a launch in an arena that it borrows from the process. Launches that follow one another share an
/// arena, and those that overlap get one each. An arena that has been far too large for ten seconds is
/// replaced at its next use.
void execute(const Launch& launch, const RunOptions& options = {});

/// The arena and every worker's scratch.
int64_t working_bytes(const Timetable& timetable);

/// Gives large idle arenas, and the memory that waits to become outputs, back to the system.
void release_idle_memory();

}  // namespace vitrail
