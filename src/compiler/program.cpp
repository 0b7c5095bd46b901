#include "compiler/program.h"

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "support/error.h"

namespace vitrail {

Program::Program(const Graph& graph, const CompileOptions& options) : signature_(signature_of(graph)) {
  if (!host_can_run(options.machine)) reject("this processor cannot run code for {}", options.machine.name);
  plan_ = compile_plan(graph, options);
  code_ = cpu::load(plan_.codes);
}

const Timetable& Program::timetable(const std::vector<int64_t>& sizes) {
  constexpr std::size_t most_timetables = 64;
  if (const auto known = timetables_.find(sizes); known != timetables_.end()) return known->second;
  if (timetables_.size() == most_timetables) timetables_.clear();
  return timetables_.emplace(sizes, make_timetable(plan_, sizes)).first->second;
}

int64_t Program::working_bytes(const std::vector<int64_t>& sizes) {
  const Timetable& bound = timetable(sizes);
  return bound.arena_bytes + (Executor::scratch_stride(bound) * plan_.workers);
}

std::vector<HostTensor> Program::run(Executor& executor, std::span<const HostTensor> arguments,
                                     const RunOptions& options) {
  const BoundInputs inputs = bind_inputs(signature_, arguments);
  std::vector<HostTensor> outputs;
  for (const TensorType& type : plan_.outputs)
    outputs.emplace_back(type.element, evaluate(type.shape, {.symbols = inputs.sizes}));
  executor.run({plan_, timetable(inputs.sizes), code_.functions, inputs.tensors, outputs}, options);
  return outputs;
}

}  // namespace vitrail
