#include "api/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compiler/explain.h"
#include "driver/trainer.h"
#include "support/fork.h"
#include "support/units.h"

namespace vitrail {
namespace {

Timeline fastest_run(const Program& program, const Arguments& arguments) {
  constexpr int runs = 5;
  std::vector<Timeline> timelines(runs);
  for (Timeline& timeline : timelines) program.run(arguments.tensors, {.timeline = &timeline});
  return std::ranges::min(timelines, {}, [](const Timeline& timeline) {
    return timeline.empty() ? 0 : std::ranges::max(timeline, {}, &TaskRecord::end).end;
  });
}

double measure_hertz(const Machine& machine) {
  const ForkDelay delay;  // It compiles a kernel.
  return measure_peak_flops(machine, DType::f32) /
         (2.0 * machine.fma_units * machine.lanes() * machine.workers);
}

}  // namespace

ModelExplanation explain(Session& session, const Arguments& arguments, bool measure) {
  const Machine& machine = session.target().compile.machine;
  ModelExplanation result{session.program_for(arguments)};
  const Program& program = *result.program;
  const std::vector<int64_t> sizes = bind_sizes(program.signature(), arguments.tensors);
  const int64_t folded_bytes =
      std::reduce(program.plan().folded_bytes.begin(), program.plan().folded_bytes.end());
  result.timetable = program.timetable(sizes);
  result.memory_bytes = folded_bytes + program.working_bytes(sizes);
  result.hertz = measure ? measure_hertz(machine) : machine.nominal_ghz * 1e9;
  if (measure) result.timeline = fastest_run(program, arguments);

  const onnx::Model model = session.model().overriding(arguments.overridden);
  for (std::size_t i = 0; i < model.inputs().size(); ++i) {
    const HostTensor& tensor = arguments.tensors[i];
    result.text +=
        fmt::format("Input: {}\n", describe(model.inputs()[i].name, tensor.type(), tensor.shape()));
  }
  for (std::size_t i = 0; i < model.outputs().size(); ++i) {
    const TensorType& type = program.output_types()[i];
    result.text += fmt::format("Output: {}\n", describe(model.outputs()[i].name, type.element,
                                                        evaluate(type.shape, {.symbols = sizes})));
  }
  result.text += fmt::format("Constants: {} computed once, by {} launches\n",
                             format_bytes(static_cast<double>(folded_bytes)), program.plan().setup.size());
  result.text += explain(program.plan(), *result.timetable, result.hertz,
                         measure ? step_seconds(*result.timetable, result.timeline) : std::vector<double>());
  return result;
}

std::string describe(const std::string& name, DType type, std::span<const int64_t> shape) {
  return fmt::format("{} {}[{}]", name, name_of(type), fmt::join(shape, ", "));
}

}  // namespace vitrail
