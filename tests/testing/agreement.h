#pragma once

#include <random>

#include "compiler/program.h"
#include "graph/interpreter.h"

namespace vitrail::testing {

using Random = std::mt19937;

/// The first seed and the number of seeds. VITRAIL_TEST_SEEDS=first:count runs others, or many more.
std::pair<int, int> seed_range(int usual_count);

/// Floats are uniform within `spread` of zero. Integers are uniform from `-spread`, or 0 if unsigned, to
/// `spread`.
HostTensor random_tensor(Random& random, DType type, std::vector<int64_t> shape, double spread = 1);

/// One random tensor for each input that is not a constant.
std::vector<HostTensor> random_arguments(Random& random, const Graph& graph,
                                         const std::vector<int64_t>& sizes = {});

CompileOptions uncached(const MachineRequest& request = {});

/// The host with caches so small that tensors of a few thousand elements need every kind of loop.
CompileOptions with_tiny_caches(CompileOptions options);

/// Errors are measured against the largest magnitude in `expected`, or 1.
void expect_close(const HostTensor& actual, const ExactTensor& expected, double tolerance);

/// Runs the program, and compares its outputs and updates with the interpreter's. Then runs its tasks again
/// in a hostile order that only their waits constrain, on poisoned memory, and expects the same bits.
void expect_agreement(const Graph& graph, Program& program, const std::vector<HostTensor>& arguments,
                      double tolerance);

void expect_agreement(const Graph& graph, const std::vector<HostTensor>& arguments,
                      const CompileOptions& options, double tolerance = 1e-5);

}  // namespace vitrail::testing
