#pragma once

#include <map>
#include <mutex>

#include "compiler/cpu/loader.h"
#include "compiler/options.h"
#include "graph/signature.h"
#include "runtime/executor.h"

namespace vitrail {

/// A graph, compiled and ready to run on this computer. What depends on constants alone is computed once,
/// here. Threads may run it at the same time, each on its own executor.
class Program {
 public:
  Program(const Graph& graph, const CompileOptions& options);

  /// Takes the graph's inputs in order, constants left out. It writes the updates over their inputs, and
  /// returns the other outputs. The executor has as many workers as the machine that it was compiled for.
  std::vector<HostTensor> run(Executor& executor, std::span<const HostTensor> arguments,
                              const RunOptions& options = {}) const;

  const Signature& signature() const { return signature_; }
  const Plan& plan() const { return plan_; }
  std::span<const KernelFunction> functions() const { return code_.functions; }
  /// The address of each of the plan's inputs.
  std::vector<std::byte*> input_addresses(std::span<const HostTensor> arguments) const;
  /// The schedule for these dynamic sizes.
  std::shared_ptr<const Timetable> timetable(const std::vector<int64_t>& sizes = {}) const;
  /// The arena and every worker's scratch, at these dynamic sizes.
  int64_t working_bytes(const std::vector<int64_t>& sizes = {}) const;

 private:
  struct Timetables {
    std::mutex lock;
    std::map<std::vector<int64_t>, std::shared_ptr<const Timetable>> by_sizes;
  };

  void fold_constants(const Graph& graph);

  Signature signature_;
  Plan plan_;
  cpu::LoadedCode code_;
  std::vector<std::string> failures_;  ///< By the plan's output; empty for those that are returned.
  std::vector<HostTensor> constants_;  ///< Those that the steps read.
  std::vector<std::byte*> addresses_;  ///< By the plan's input; null for an argument.
  std::vector<int> argument_positions_;
  std::unique_ptr<Timetables> timetables_ = std::make_unique<Timetables>();
};

}  // namespace vitrail
