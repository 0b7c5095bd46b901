#pragma once

#include <map>
#include <mutex>

#include "compiler/cpu/loader.h"
#include "compiler/options.h"
#include "graph/signature.h"
#include "runtime/executor.h"

namespace vitrail {

/// A graph, compiled and ready to run on this computer. What depends on constants alone is computed once,
/// here. Threads may run it at the same time, and so may a child of `fork`.
class Program {
 public:
  Program(const Graph& graph, const CompileOptions& options);
  Program(Program&&) noexcept = default;
  Program& operator=(Program&&) noexcept = default;
  ~Program() { release_idle_memory(); }

  /// Takes the graph's inputs in order, constants left out. It writes the updates over their inputs, and
  /// returns the other outputs.
  std::vector<HostTensor> run(std::span<const HostTensor> arguments, const RunOptions& options = {}) const;
  /// The same, into tensors of the outputs' types and shapes, which overlap neither each other nor an
  /// argument.
  void run_into(std::span<const HostTensor> arguments, std::span<const HostTensor> outputs,
                const RunOptions& options = {}) const;

  /// Of what `run` returns.
  const std::vector<TensorType>& output_types() const { return output_types_; }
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

  /// The same graph with direct sums, compiled when a run first meets a value that is not finite.
  struct Fallback {
    Graph graph;
    CompileOptions options;
    std::vector<int> overwritten;  ///< Positions among the arguments.
    std::mutex lock;
    std::unique_ptr<const Program> program;
  };

  const Program& fallback() const;
  void fold_constants(const Graph& graph);
  bool is_brief(const Timetable& timetable) const;
  void launch(const std::vector<int64_t>& sizes, std::span<const HostTensor> arguments,
              std::span<const HostTensor> outputs, const RunOptions& options) const;
  /// False if the plan needs finite sums and met another.
  bool attempt(const std::vector<int64_t>& sizes, std::span<const HostTensor> arguments,
               std::span<const HostTensor> outputs, const RunOptions& options) const;

  Signature signature_;
  Plan plan_;
  cpu::LoadedCode code_;
  std::vector<std::string> failures_;  ///< By the plan's output; empty for those that are returned.
  std::vector<TensorType> output_types_;
  std::vector<HostTensor> constants_;  ///< Those that the steps read.
  std::vector<std::byte*> addresses_;  ///< By the plan's input; null for an argument.
  std::vector<int> argument_positions_;
  std::unique_ptr<Timetables> timetables_ = std::make_unique<Timetables>();
  std::unique_ptr<Fallback> fallback_;
};

}  // namespace vitrail
