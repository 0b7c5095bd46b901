#include "api/explain.h"

#include <fmt/format.h>

#include "driver/shared_chip.h"
#include "support/units.h"

namespace vitrail {

ModelExplanation explain(Session& session, const Arguments& arguments, bool measure) {
  const std::shared_ptr<const PlacedProgram> placed = session.program_for(arguments);
  const Program& program = placed->program();
  const std::vector<int64_t> sizes = bind_sizes(placed->signature(), arguments.tensors);
  const RecordedRun run = [&](Timeline& timeline) {
    placed->rehearse(arguments.tensors, {.timeline = &timeline});
  };
  ModelExplanation result{
      profile_of(program, session.target().compile.machine, sizes, measure ? run : nullptr),
      folded_bytes(program) + program.working_bytes(sizes)};
  if (const auto& chip = session.target().chip)
    result.text = fmt::format("Hardware: {}\n", describe(chip->hardware()));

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
  result.text +=
      fmt::format("Constants: {} computed once, by {} launches\n",
                  format_bytes(static_cast<double>(folded_bytes(program))), program.plan().setup.size());
  result.text += to_string(result.profile);
  return result;
}

std::string describe(const std::string& name, DType type, std::span<const int64_t> shape) {
  return fmt::format("{} {}[{}]", name, name_of(type), fmt::join(shape, ", "));
}

}  // namespace vitrail
