#include "testing/elements.h"

namespace vitrail::testing {

HostTensor tensor_of(DType type, const std::vector<double>& values) {
  HostTensor tensor(type, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

std::vector<CompileOptions> runnable_targets() {
  std::vector<CompileOptions> targets;
  for (const char* name : {"avx512", "avx2", "neon"}) {
    CompileOptions options = uncached({.target = name});
    if (host_can_run(options.machine)) targets.push_back(std::move(options));
  }
  return targets;
}

std::vector<HostTensor> run(const Graph& graph, const std::vector<HostTensor>& arguments,
                            const CompileOptions& options) {
  const Program program(graph, options);
  return program.run(arguments);
}

}  // namespace vitrail::testing
