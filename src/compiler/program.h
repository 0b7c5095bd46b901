#pragma once

#include <map>

#include "compiler/cpu/loader.h"
#include "compiler/options.h"
#include "graph/signature.h"
#include "runtime/executor.h"

namespace vitrail {

/// A graph, compiled and ready to run on this computer. One call at a time.
class Program {
 public:
  Program(const Graph& graph, const CompileOptions& options);

  /// Takes the graph's inputs in order, constants left out. It writes the updates over their inputs, and
  /// returns the other outputs. The executor has as many workers as the machine that it was compiled for.
  std::vector<HostTensor> run(Executor& executor, std::span<const HostTensor> arguments,
                              const RunOptions& options = {});

  const Plan& plan() const { return plan_; }
  std::span<const KernelFunction> functions() const { return code_.functions; }
  /// The schedule for these dynamic sizes. It stays valid until the next call of this or of `run`.
  const Timetable& timetable(const std::vector<int64_t>& sizes = {});

  /// The arena and every worker's scratch, at these dynamic sizes.
  int64_t working_bytes(const std::vector<int64_t>& sizes = {});

 private:
  Signature signature_;
  Plan plan_;
  cpu::LoadedCode code_;
  std::map<std::vector<int64_t>, Timetable> timetables_;
};

}  // namespace vitrail
