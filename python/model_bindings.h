#pragma once

#include <nanobind/nanobind.h>

namespace vitrail {

/// Adds `Options`, and `Session`, which compiles and runs an ONNX model.
void bind_models(nanobind::module_& module);

}  // namespace vitrail
