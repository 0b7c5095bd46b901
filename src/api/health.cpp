#include "api/health.h"

#include "driver/placed_program.h"
#include "onnx/import.h"
#include "support/error.h"
#include "support/fork.h"

namespace vitrail {

HealthReport measure_health(const onnx::Model& model, const Target& target, const Arguments& arguments) {
  if (!target.chip) reject("health is measured on hardware, and none is given");
  const PlacedProgram program = [&] {
    const ForkDelay delay;
    const onnx::Imported imported =
        onnx::import_model(model.overriding(arguments.overridden), arguments.tensors, onnx::Sizes::fixed);
    return PlacedProgram(imported.graph, target, ChipUse::measure);
  }();
  return report_of(program.preview(arguments.tensors));
}

}  // namespace vitrail
