#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/kernel_summary.h"

namespace vitrail {

/// A compiled program, for every value of its dynamic sizes.
struct Plan {
  /// Memory that kernels take as an argument. Values that are computed in place share one.
  struct Storage {
    enum class Kind : std::uint8_t { input, output, arena };
    Kind kind = Kind::arena;
    int position = 0;  ///< Among the inputs or the outputs.
    Index bytes;
  };

  struct Code {
    std::string symbol;
    std::string object;  ///< Machine code, as an object file.
    Shape grid;
    Index scratch_bytes;
    KernelSummary summary;
    double modelled_cycles = 0;
  };

  /// The tasks of an earlier step that a task needs: a range along each dimension of that step's grid, in
  /// terms of the waiting task's coordinates. With no ranges, it needs them all.
  struct Dependency {
    int step = 0;
    std::vector<Index> first;
    std::vector<Index> last;
  };

  /// One launch of a kernel.
  struct Step {
    std::string label;
    int code = 0;
    std::vector<int> arguments;  ///< Storages.
    std::vector<Dependency> dependencies;
  };

  std::vector<TensorType> outputs;  ///< Those that overwrite no input.
  std::vector<Storage> storages;
  std::vector<Code> codes;
  std::vector<Step> steps;  ///< In an order in which they can run.
  /// Steps that read constants only, and run once. Their results follow the graph's inputs, as inputs of
  /// these sizes.
  std::vector<Step> setup;
  std::vector<int64_t> folded_bytes;
  int workers = 1;
  bool barriers = false;  ///< Each step waits for the whole step before it.
  /// The last output is then one more boolean. Where it is true, a sum was not finite and the others are
  /// void.
  bool needs_finite_sums = false;
};

/// For caches only: the bytes mean nothing to another build.
std::string serialize(const Plan& plan);
Plan deserialize_plan(std::string_view bytes);

}  // namespace vitrail
