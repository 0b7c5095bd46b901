#pragma once

#include "api/arguments.h"
#include "driver/target.h"
#include "train/health_report.h"

namespace vitrail {

/// How each of the model's products would fare in the next call on the target's chip. It compiles a program
/// of its own, and changes no later call's noise or gains. Rejects a target without a chip.
HealthReport measure_health(const onnx::Model& model, const Target& target, const Arguments& arguments);

}  // namespace vitrail
